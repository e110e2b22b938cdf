"""Every command in the README and the guides, as it stands there."""

import csv
import tempfile
import zipfile
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_output
from playwright.sync_api import expect

from labproof.course.create import create_course
from labproof.course.roster import Student
from labproof.settings import find_course
from labproof.student.exchange import Exchange
from labproof.student.hand_in import send
from labproof.student.homework import find_homework
from labproof.student_id import store_id
from support.browser import chromium
from support.commands import labproof, program, shell
from support.courses import Course, cell_named
from support.guides import as_in_a_checkout, blocks, follow, shown_but_not_printed
from support.homework import solved, solved_by
from support.proofs import connect_proof, minilm_proof, parsed
from support.review_page import press, settle
from support.small_homework import save_in_the_lab


@dataclass(frozen=True)
class Followed:
    """Where a reader is once they have done all that a page says, and what its commands printed."""

    folder: Path
    printed: dict[str, str]

    def output_of(self, start):
        (output,) = [text for line, text in self.printed.items() if line.startswith(start)]
        return output


@contextmanager
def in_a_new_checkout(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("checkout")):
        as_in_a_checkout()
        yield


@pytest.fixture(scope="module")
def readme(tmp_path_factory):
    # test_installed_kit.py runs the demo, and the whole suite would start this test again.
    shorter = {"scripts/labproof demo": " --help", "scripts/test": " tests/test_manual.py"}
    with in_a_new_checkout(tmp_path_factory):
        printed = follow("README.md", lambda line: line + shorter[line])
        return Followed(Path.cwd(), printed)


def test_the_readmes_first_command_is_the_demo(readme):
    assert "Usage: labproof demo" in readme.printed["scripts/labproof demo"]


@pytest.mark.slow
def test_the_readmes_demo_grades_a_student():
    as_in_a_checkout()
    assert "44/50" in shell("scripts/labproof", "demo").stdout


def test_the_readmes_test_command_runs_tests(readme):
    assert " passed in " in readme.printed["scripts/test"]


def do_the_lab(line):
    if line.startswith("labproof pack"):
        lab = nbformat.read("labs/connect.ipynb", as_version=4)
        lab.cells[-1].outputs = [new_output("stream", text=connect_proof("007"))]
        nbformat.write(lab, "labs/connect.ipynb")


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    program("sbatch")
    with (
        in_a_new_checkout(tmp_path_factory),
        tempfile.TemporaryDirectory(dir="/tmp") as short_path,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("LABPROOF_CLUSTER", f"{short_path}/cluster")
        try:
            printed = follow("course/students.md", do_the_lab)
        finally:
            labproof("cluster", "down")
        return Followed(Path.cwd(), printed)


def test_a_student_lands_on_the_start_page(student):
    assert "start.ipynb?token=" in student.output_of("scripts/labproof lab")


def test_a_student_packs_the_labs_proof_with_the_homework(student):
    assert "for 007: verified" in student.output_of("labproof pack")
    with zipfile.ZipFile(student.folder / "homework/007_jobs.zip") as packed:
        assert "jobs/proof-from-the-lab.txt" in packed.namelist()


def test_a_students_id_is_typed_once_and_holds_in_a_job(student):
    assert student.output_of("labproof check").startswith("verified")
    assert parsed(student.output_of("labproof run setup --site")).who.student == "007"


def test_a_students_job_completes_on_the_practice_cluster(student):
    assert "completed" in student.output_of("labproof jobs")


STUDENTS_FOLDER = Path("../student")


def hand_in_as_the_student():
    """Call what the start page's buttons call. test_jupyterlab.py presses them."""
    folder = STUDENTS_FOLDER.resolve()
    store_id(folder, "ab12")
    exchange = Exchange.find(folder)
    exchange.fetch("minilm")
    proof = minilm_proof("ab12", course="accelerators", term="2027-spring")
    save_in_the_lab(folder / "labs/minilm.ipynb", proof)
    path = folder / "minilm/minilm-homework.ipynb"
    homework = nbformat.read(path, as_version=4)
    cell_named(homework, "explanation").source = "Blocks of 32 were the fastest."
    nbformat.write(homework, path)
    preview = send(find_homework(folder, "minilm"), exchange).preview
    return "\n".join([proof, preview.headline, preview.details])


def mark_by_keyboard(address):
    with chromium() as page:
        page.goto(address)
        expect(page.get_by_role("link", name="Mark 1")).to_be_focused()
        page.keyboard.press("Enter")
        page.get_by_text("Blocks of 32 were the fastest.").wait_for()
        settle(page)
        press(page, "12\n")
    return ""


def read_the_feedback():
    Exchange.find(STUDENTS_FOLDER.resolve()).fetch_feedback("minilm")
    (page,) = STUDENTS_FOLDER.glob("minilm/feedback/*/*.html")
    return page.read_text()


def do_the_first_weeks_steps(line, address):
    if line.startswith("labproof review"):
        return mark_by_keyboard(address)
    return hand_in_as_the_student() if "--exchange" in line else read_the_feedback()


@pytest.fixture(scope="module")
def instructor(tmp_path_factory):
    with in_a_new_checkout(tmp_path_factory), pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("jupyter")))
        printed = follow("course/first-week.md", in_the_browser=do_the_first_weeks_steps)
        return Followed(Path.cwd(), printed)


def test_the_first_weeks_commands_print_what_the_page_shows(instructor):
    printed = "\n".join(instructor.printed.values())
    assert shown_but_not_printed("course/first-week.md", printed) == []


def test_the_first_week_ends_with_a_grade_for_the_proof_and_the_marks(instructor):
    with (instructor.folder / "grades.csv").open() as file:
        scores = {row["student"]: row["score"] for row in csv.DictReader(file)}
    assert scores == {"ab12": "10.0", "cd34": ""}


@pytest.mark.parametrize(
    "words", ["10.0 / 50.0", "names both block sizes", "cut this text by hand"]
)
def test_the_first_weeks_student_gets_the_score_and_its_reasons(instructor, words):
    assert words in instructor.printed["labproof lab ../student"]


def test_the_course_keeps_only_the_homework_that_its_file_lists(instructor):
    in_source = {path.name for path in (instructor.folder / "source").iterdir()}
    assert in_source - {"norms"} == {"minilm"}


def test_the_sample_course_file_has_the_late_penalty_that_its_page_says():
    texts = [text for language, text, _ in blocks("course/course-file.md") if language == "toml"]
    Path("labproof.toml").write_text("\n".join(texts))
    penalty = find_course(Path.cwd()).late.late_submission_penalty
    assert [penalty("ab12", 50, hours * 3600) for hours in (1, 25)] == [5, 10]


def hand_in_the_new_homework(line):
    if not line.startswith("labproof collect"):
        return
    course = Course(Path.cwd(), "kv-cache", "kv-cache-homework")
    hard_coded = "def cache_size(layers, width, tokens):\n    return 16"
    handed_in = {"ab12": solved_by(course, "ab12"), "cd34": course.handout(cache_size=hard_coded)}
    with zipfile.ZipFile("submissions.zip", "w") as download:
        for name, notebook in handed_in.items():
            download.writestr(f"{name}/kv-cache-homework.ipynb", nbformat.writes(notebook))


def test_a_new_homework_grades_two_students_in_six_commands_and_one_file():
    create_course(Path("course"), [Student("ab12"), Student("cd34")], only="jobs")
    with chdir("course"):
        printed = follow("course/new-homework.md", hand_in_the_new_homework)
    assert len(printed) <= 6
    assert [language for language, _, _ in blocks("course/new-homework.md")].count("python") == 1
    rows = csv.DictReader(printed["labproof export --assignment kv-cache"].splitlines())
    grades = {row["student"]: (row["status"], row["score"]) for row in rows}
    assert grades == {"ab12": ("graded", "10.0"), "cd34": ("graded", "1.0")}
    (shown,) = [
        text for language, text, _ in blocks("course/new-homework.md") if language == "console"
    ]
    assert shown.endswith(printed["labproof try kv-cache"])


@pytest.fixture(scope="module")
def author(instructor):
    with chdir(instructor.folder):
        printed = follow("course/new-lab.md")
        return Followed(Path.cwd(), printed)


@pytest.fixture(scope="module")
def own_lab(author):
    """The author's homework, graded. cd34 has ab12's proof, and a lab file that leaves a mark."""
    course = Course(author.folder, "norms", "norms-homework")
    course.submit("ab12", solved(course))
    course.submit("cd34", course.handout())
    for name in ("ab12", "cd34"):
        course.submit(name, (author.folder / "trial/norms.ipynb").read_bytes(), "norms.ipynb")
    course.submit("cd34", f"open({str(author.folder / 'mark')!r}, 'w')", "norms_lab.py")
    course.autograde()
    return course


def test_a_lab_of_ones_own_takes_under_a_hundred_lines():
    assert sum(text.count("\n") for _, text, _ in blocks("course/new-lab.md")) < 100


def test_the_authors_trial_is_verified(author):
    assert author.output_of("labproof check").startswith("verified")


def test_the_authors_homework_is_graded_with_its_proof(own_lab):
    results = {name: (row.score, row.verdict) for name, row in own_lab.standings().items()}
    assert results == {"ab12": (10, "verified"), "cd34": (0, "rejected")}


def test_a_students_copy_of_the_lab_file_is_never_run_inside_the_course(own_lab, tmp_path):
    check = ["check", ".", "--assignment", "norms", "--student", "cd34"]
    mark = own_lab.root / "mark"
    with chdir(own_lab.folder("cd34")):
        assert "another student" in labproof(*check).stdout
    assert not mark.exists()

    # The control: outside a course, the same command does run the same file.
    (tmp_path / "norms_lab.py").write_text((own_lab.folder("cd34") / "norms_lab.py").read_text())
    labproof(*check)
    assert mark.exists()
