"""What a student is shown on handing in is what the grader will say."""

import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest

from labproof import kit
from labproof.errors import LabproofError
from labproof.student import hand_in
from labproof.student.doubts import Doubt, raise_any_doubt
from labproof.student.hand_in import pack_homework, send
from labproof.student.homework import Homework, find_homework
from labproof.student.preview import Preview
from labproof.student.progress import Progress
from labproof.student.proofs import gather_proof
from labproof.student.table import progress_table
from labproof.student.workspace import fill_workspace
from support.commands import labproof, shell
from support.proofs import check_path, setup_proof
from support.small_homework import COURSE, RIGHT, Work, answer, save_in_the_lab
from support.systems import without_unix_env

WARNS = "def scale(x):\n    x == 7 and warnings.warn('old')\n    return int(factor) * x"
HARD_CODED = "def scale(x):\n    return int(factor) * 7 * (x == 7)"


def is_right_but_warns(work):
    answer(work.notebook, scale=f"import warnings\n{WARNS}")


def tampers(work):
    """Their own run would pass every test."""
    (work.folder / "scale/given.py").write_text("EXAMPLE = 1\n")
    wrong = "def scale(x):\n    return int(factor) * 7 if x == 1 else 1"
    answer(work.notebook, scale=wrong, test_zero="pass")


def has_only_old_feedback(work):
    """S9"""
    page = work.folder / "scale/feedback/earlier/scale-homework.html"
    page.parent.mkdir(parents=True)
    page.write_text(f"<pre>{setup_proof(work.folder.name, **COURSE)}</pre>")
    save_in_the_lab(work.lab, "")


def prints_the_proof_only_when_run(work):
    proof = setup_proof(work.folder.name, **COURSE)[::-1]
    answer(work.notebook, scale=f"{RIGHT}\nprint({proof!r}[::-1])")
    save_in_the_lab(work.lab, "")


# What each student does to a right homework, the points that they are shown, and their grade.
STUDENTS = {
    "right": (is_right_but_warns, "7 of 7", 12),
    "nonsense": (lambda work: answer(work.notebook, scale=HARD_CODED), "7 of 7", 7),
    "tampers": (tampers, "4 of 7", 4),
    "old-feedback": (has_only_old_feedback, "3 of 7", 8),
    "prints": (prints_the_proof_only_when_run, "7 of 7", 12),
}


@pytest.fixture(scope="module")
def packed(course, tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    results = {}
    for student, (change, _, _) in STUDENTS.items():
        work = Work.with_homework(course, folder / student, student)
        work.solve(student)
        answer(work.notebook, why="YOUR ANSWER HERE")  # so that no grade waits for a person
        change(work)
        results[student] = pack_homework(work.folder, "scale")
        shutil.unpack_archive(results[student].file, course.root / "submitted" / student)
    course.autograde()
    return results


@pytest.mark.parametrize("student", STUDENTS)
def test_s5_the_points_shown_are_the_graders(course, packed, student):
    _, shown, grade = STUDENTS[student]
    preview = packed[student].preview
    later = "7 more are checked after you hand in"
    assert preview.headline == f"{shown} points that can be checked here; {later}."
    assert course.standings()[student].score == grade
    graders = course.rows()[student]
    for part in preview.parts:
        points = graders["labproof-setup" if part.title.startswith("The proof") else part.title]
        assert part.won <= points <= part.won + part.later, part


def test_s9_fetched_feedback_is_no_proof(course, packed):
    assert "No proof was handed in" in packed["old-feedback"].preview.details
    assert course.standings()["old-feedback"].verdict == "rejected"


def test_each_loss_and_repair_is_explained(packed):
    details = packed["tampers"].preview.details
    for words in ("Expected: ", "Found: 1.", "Next: multiply", "You have changed given.py"):
        assert words in details
    assert "test_zero is locked" in details
    assert "You have not answered this" in details


def test_the_first_and_last_cells_reach_neither_the_grader_nor_the_feedback(course, packed):
    assert "labproof.student" not in str(course.autograded("right"))
    assert course.standings()["nonsense"].reasons[-1].startswith("Next")  # and no repair


def test_a_crash_keeps_nothing_from_going_out(work):
    work.solve()
    answer(work.notebook, scale="import os\nos._exit(1)")
    result = pack_homework(work.folder, "scale")
    assert "Python crashed" in result.preview.details
    assert result.preview.headline.startswith("4 of 12")
    assert zipfile.is_zipfile(result.file)


def test_a_damaged_notebook_is_named_and_goes_out_all_the_same(work):
    work.notebook.write_text("{")
    result = pack_homework(work.folder, "scale")
    assert "could not be checked here. No notebook in scale" in result.preview.headline
    assert result.preview.needs_mending and result.file.is_file()


def test_the_button_needs_an_id(course):
    work = Work.with_homework(course, Path("work"), student="")
    with pytest.raises(LabproofError, match="You have given no id"):
        send(find_homework(work.folder, "scale"), exchange=None)


def test_s7_the_labs_latest_proof_counts_and_a_later_mistake_costs_nothing(work, monkeypatch):
    first = setup_proof("ab12", **COURSE)
    second = setup_proof("AB12", **COURSE)
    for proof in (first, second, setup_proof("typo", **COURSE)):
        save_in_the_lab(work.lab, proof)
        gather_proof(find_homework(work.folder, "scale"))
    monkeypatch.chdir(work.folder)
    copy = work.folder / "scale/proof-from-the-lab.txt"
    assert check_path(copy, "setup", "ab12").verdict == "verified"
    assert copy.read_text().index(first) < copy.read_text().index(second)


@pytest.fixture
def both_copies():
    """A student has answered the practice copy, and then unpacked the course's."""
    fill_workspace(Path("work"))
    answer(Path("work/homework/minilm/minilm-homework.ipynb"), nearest="nearest = None")
    shutil.copytree(kit.ASSIGNMENTS / "minilm", "work/minilm")
    Path("work/minilm/labproof.toml").write_text('term = "spring"')
    fill_workspace(Path("work"))


def test_s10_answers_in_the_practice_copy_bring_a_question(both_copies, monkeypatch):
    monkeypatch.chdir("work")
    result = labproof("pack", "minilm")
    assert result.exit_code == 2
    assert "Are your answers in homework/minilm?" in result.stderr
    assert not list(Path().rglob("*.zip"))
    assert [path.name for path in Path("homework").iterdir()] == ["minilm"]

    answer(Path("minilm/minilm-homework.ipynb"), nearest="nearest = None")
    raise_any_doubt(find_homework(Path(), "minilm"))
    with pytest.raises(Doubt, match="This is the practice copy"):
        raise_any_doubt(Homework("minilm", Path("homework/minilm").absolute()))


def test_a_notebook_of_another_term_brings_a_question(work):
    (work.folder / "scale/labproof.toml").write_text('course = "chips"\nterm = "autumn"')
    with pytest.raises(Doubt, match=r"It is for course chips, term spring, and .* term autumn"):
        raise_any_doubt(find_homework(work.folder, "scale"))


def test_among_downloads_only_the_open_notebook_and_its_own_files_go_out(course):
    Path("diary.txt").write_text("private")
    nbformat.write(course.handout(), "scale-homework.ipynb")
    mine = course.handout(scale=RIGHT)
    mine.cells[1].source = "student = 'ab12'"
    nbformat.write(mine, "scale-homework (1).ipynb")
    homework = Homework("scale", Path.cwd(), Path("scale-homework (1).ipynb").absolute())
    result = send(homework, exchange=None)
    assert result.preview.headline.startswith("3 of 7")
    with zipfile.ZipFile("ab12_scale.zip") as archive:
        assert sorted(archive.namelist()) == ["scale/labproof.toml", "scale/scale-homework.ipynb"]
        assert b"int(factor) * x" in archive.read("scale/scale-homework.ipynb")


def test_s11_without_unix_or_an_exchange_pack_gives_the_file_to_upload(work):
    work.solve()
    printed = shell("labproof", "pack", "scale", cwd=work.folder, env=without_unix_env()).stdout
    assert printed.startswith("7 of 7 points")
    assert printed.endswith(f"Upload {work.folder / 'ab12_scale.zip'}.\n")
    assert "Assignment List" not in printed


def test_s4_stock_validate_away_from_the_students_folder_does_not_ask_for_the_proof_cell(course):
    nbformat.write(course.handout(scale=RIGHT, why="Because."), "scale-homework.ipynb")
    assert "Success!" in shell("nbgrader", "validate", "scale-homework.ipynb").stdout


def test_validate_agrees_on_a_warning_and_on_a_proof_for_another_id(work):
    work.solve("cd34")
    is_right_but_warns(work)
    printed = shell("nbgrader", "validate", work.notebook, cwd=work.folder).stdout
    assert "FAILED ON 1 CELL" in printed
    assert "The proof is for another student id" in printed


@pytest.mark.parametrize("place", ["updates/abc123/labs/setup.ipynb", "labs/my lab-Copy1.ipynb"])
def test_a_proof_is_found_in_a_newer_or_renamed_copy_of_the_lab(work, place):
    copy = work.folder / place
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(work.lab, copy)
    save_in_the_lab(copy, setup_proof("ab12", **COURSE))
    gather_proof(find_homework(work.folder, "scale"))
    assert (work.folder / "scale/proof-from-the-lab.txt").is_file()
    assert "setup" in Progress(work.folder).proofs


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        (lambda work: answer(work.notebook, scale="pass"), True),
        (lambda work: save_in_the_lab(work.lab, setup_proof("ab12", **COURSE)), True),
        (lambda work: (work.folder / "scale/mine.py").write_text("x = 1"), True),
        (lambda work: save_in_the_lab(work.notebook, "only run"), False),
    ],
)
def test_the_start_page_says_when_the_file_to_upload_is_out_of_date(
    work, change, counts, monkeypatch
):
    monkeypatch.setattr(hand_in, "_preview", lambda *_: Preview())
    pack_homework(work.folder, "scale")
    change(work)
    assert ("hand in again" in progress_table(Progress(work.folder), {})) == counts


def test_a_damaged_first_cell_stops_no_hand_in(work):
    work.solve()
    work.notebook.write_text(work.notebook.read_text().replace('luggage=\\"UEs', 'luggage=\\"'))
    assert find_homework(work.folder, "scale").luggage is None
    assert pack_homework(work.folder, "scale").preview.headline.startswith("5 of 5")


def test_s10_the_practice_copy_brings_a_question_once_there_is_a_course(both_copies):
    shutil.move("work/minilm", "work/jobs")
    with pytest.raises(Doubt, match="This is the practice copy"):
        raise_any_doubt(find_homework(Path("work"), "minilm"))


def test_answers_in_a_duplicate_bring_a_question_and_count_from_its_own_button(work, monkeypatch):
    copy = Path(shutil.copy(work.notebook, work.folder / "scale/scale-homework-Copy1.ipynb"))
    raise_any_doubt(find_homework(work.folder, "scale"))
    answer(copy, scale=RIGHT)
    with pytest.raises(Doubt, match="Are your answers in scale-homework-Copy1"):
        raise_any_doubt(find_homework(work.folder, "scale"))
    monkeypatch.setattr(hand_in, "_preview", lambda *_: Preview())
    send(Homework("scale", copy.parent, open_notebook=copy), exchange=None)
    assert "hand in again" not in progress_table(Progress(work.folder), {})
