"""A student with no exchange, on a simulated Windows, from opening JupyterLab to the file to upload.

They use no terminal, edit no cell but the answers, and type their id once. The journey is made once.
"""

import shutil
from types import SimpleNamespace

import pytest

from labproof.course.create import create_course
from labproof.course.roster import Student
from support.browser import chromium, jupyterlab
from support.commands import wait_until
from support.homework import in_course, solution_of
from support.notebook_page import NotebookPage, draw_every_cell
from support.proofs import parsed
from support.small_homework import answer, update
from support.student_page import StudentPage
from support.systems import without_unix_env

FIRST = "Penguins queue for the ferry."
SECOND = "我喜欢 penguins."
LAB = "MiniLM: your own input instead of the dummy input"
COURSE_FILE = 'course = "chips"\nterm = "spring"\nlabs = ["setup", "minilm"]\n[homework.minilm]'


def run_the_boxes_and_the_proof(notebook):
    """Leave out the exercises that lie between them, which the proof must not need."""
    notebook.run(notebook.number_of("form.show") + 1, "run-all-above")
    notebook.run(notebook.number_of("form.print_live"))
    assert notebook.errors() == []


def proof_in(notebook):
    return notebook.text_under(notebook.number_of("form.print_live"))


def type_and_expect(notebook, sentence, *, under_the_boxes, in_the_proof):
    boxes = notebook.element(notebook.number_of("form.show"))
    boxes.get_by_label("sentence_a").fill(sentence)
    boxes.get_by_label("sentence_a").press("Enter")
    wait_until(lambda: in_the_proof in proof_in(notebook))
    boxes.locator(".labproof-explore").get_by_text(under_the_boxes).wait_for()


def add_the_homework(student, course):
    with student.page.expect_file_chooser() as chooser:
        student.front.get_by_role("button", name="Add a homework").click()
    handout = (course.root / "release/minilm/minilm-homework.ipynb").read_bytes()
    padding = b" " * (11 * 2**20)  # past the size of message that a stock server takes
    chooser.value.set_files(
        {"name": "minilm-homework.ipynb", "mimeType": "text/plain", "buffer": handout + padding}
    )
    student.wait_for("in course chips, term spring")


def do_the_lab(student, seen):
    student.open_link(LAB, LAB)
    lab = NotebookPage(student.page)
    run_the_boxes_and_the_proof(lab)
    seen.dummy_proof = proof_in(lab)
    student.go_to("start.ipynb")
    seen.row_with_the_dummy = student.row("not yet.")

    student.go_to("minilm.ipynb")
    type_and_expect(lab, FIRST, under_the_boxes="One call takes", in_the_proof=FIRST)
    for unusable, message in (("", "is empty"), ("a" * 4001, "is over 4000 characters")):
        type_and_expect(lab, unusable, under_the_boxes=message, in_the_proof=message)
    type_and_expect(lab, FIRST, under_the_boxes="One call takes", in_the_proof=FIRST)
    lab.run(lab.number_of("form.show"))
    type_and_expect(lab, SECOND, under_the_boxes="[UNK]", in_the_proof=SECOND)

    lab.command("notebook:clear-all-cell-outputs")
    student.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    assert not proof_in(lab)
    run_the_boxes_and_the_proof(lab)
    lab.shut_down()


def download(student, folder):
    with student.page.expect_download() as started:
        student.front.get_by_role("link", name="download ab12_minilm.zip").click()
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laptop")
    work = folder / "work"
    create_course(folder / "course", [Student("ab12")], only="minilm")
    course = in_course(folder / "course", "minilm")
    update(course, COURSE_FILE)
    right = solution_of(course) | {"sentences": 'sentence_a = sentence_b = ""'}
    seen = SimpleNamespace(course=course)
    draw_every_cell(folder)
    with chromium() as page, pytest.MonkeyPatch.context() as patch:
        for name, value in without_unix_env().items():
            patch.setenv(name, value)
        with jupyterlab(work, folder) as address:
            student = StudentPage(page)
            page.goto(address(""))
            student.give_id("ab12")
            answer(work / "homework/minilm/minilm-homework.ipynb", **right)
            add_the_homework(student, course)
            student.press("Hand in minilm")
            # The question and its button reach the page one after the other.
            seen.question = student.message("Hand in all the same")
            seen.files_after_the_question = list(work.glob("*.zip"))

            do_the_lab(student, seen)
            student.go_to("start.ipynb")
            student.open_link("minilm", "Homework: MiniLM")
            student.answer(right)
            homework = NotebookPage(page)
            homework.run(homework.number_of("offer_hand_in"))
            student.press("Hand in")
            seen.result = student.message("One step is left")
            student.screenshot(folder / "handed-in.png")
            seen.file = download(student, folder)
            student.go_to("start.ipynb")
            student.wait_for("✓ verified")
            seen.table = student.front.locator("table").inner_text()
            student.screenshot(folder / "start.png")
    shutil.unpack_archive(seen.file, course.root / "submitted/ab12")
    return seen


def test_s3_the_lab_has_the_id_and_the_course_of_the_start_page(seen):
    who = parsed(seen.dummy_proof).who
    assert (who.student, who.course, who.term) == ("ab12", "chips", "spring")


def test_s7_the_sentence_that_was_typed_last_is_handed_in_even_after_a_restart(seen):
    proof = (seen.course.folder("ab12") / "proof-from-the-lab.txt").read_text()
    assert parsed(proof).inputs["sentence_a"] == SECOND


def test_s8_the_dummy_input_gets_no_tick(seen):
    assert "this is the dummy input" in seen.dummy_proof
    assert "dummy" in seen.row_with_the_dummy.partition("not yet.")[2]
    assert "✓" not in seen.row_with_the_dummy


def test_s10_answers_in_the_practice_copy_bring_a_question(seen):
    assert seen.question.startswith("Not handed in. Are your answers in homework/minilm?")
    assert seen.files_after_the_question == []


def test_s11_there_is_a_link_and_no_word_of_a_path_or_the_assignment_list(seen):
    assert "download ab12_minilm.zip" in seen.result
    assert "Assignment List" not in seen.result and "/work/" not in seen.result
    assert "file to upload made" in seen.table


def test_the_student_sees_only_the_courses_labs(seen):
    assert "Setup" in seen.table and "TPU" not in seen.table


def test_the_grader_says_what_the_student_was_shown(seen):
    shown = "11 of 11 points that can be checked here; 39 more are checked after you hand in."
    assert seen.result.startswith(shown)
    seen.course.autograde()
    row = seen.course.standings()["ab12"]
    assert (row.score, row.verdict) == (44, "verified")
