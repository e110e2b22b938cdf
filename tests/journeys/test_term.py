"""All six homeworks in one course: solutions, blanks and known mistakes, then exports and the report.

The proofs are stored ones, which real runs of the labs printed for the student `solution`.
"""

import csv
import io
import json

import pytest

from labproof.labs import all_labs
from support.commands import labproof, shell
from support.courses import Course, cell_named
from support.homework import mistakes, solved
from support.proofs import stored

LABS = {lab.homework: lab.name for lab in all_labs().values() if lab.homework}
# test_homework.py has those of minilm.
MISTAKES = {
    (name, student): mistake
    for name in LABS
    if name != "minilm"
    for student, mistake in mistakes(name).items()
}


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    root = tmp_path_factory.mktemp("term") / "course"
    assert labproof("init", root).exit_code == 0
    courses = {name: Course(root, name, f"{name}-homework") for name in LABS}
    for name, course in courses.items():
        course.submit("blank", course.handout())
        course.submit("solution", solved(course))
        course.submit("solution", stored(LABS[name]), "proof.txt")
    for (name, student), mistake in MISTAKES.items():
        course = courses[name]
        cell = mistake["cell"]
        old, new = mistake["change"]
        right = cell_named(solved(course), cell).source
        assert old in right, student
        course.submit(student, solved(course, **{cell: right.replace(old, new)}))
    courses["innet"].submit("corrupt", "{")
    log = shell("nbgrader", "autograde", "*", cwd=root, status=1).stderr
    # Every test is sealed, and none takes a name of the homework's from the kernel.
    assert log.count("Sealed ") == len(LABS)
    assert " sealed" not in log
    courses["innet"].submit("late", courses["innet"].handout())
    return root


@pytest.fixture
def exported(term, monkeypatch):
    monkeypatch.chdir(term)
    return lambda *options: labproof("export", *options).stdout


@pytest.fixture(scope="module")
def rows(term):
    found = json.loads(
        shell("labproof", "export", "--format", "json", "--by-question", cwd=term).stdout
    )
    return {(row["assignment"], row["student"]): row for row in found}


@pytest.mark.parametrize("name", LABS)
def test_the_solution_earns_full_marks(rows, name):
    solution = rows[name, "solution"]
    assert solution["verdict"] == "verified", solution
    assert solution["score"] == solution["max_score"] == 20, solution


@pytest.mark.parametrize("name", LABS)
def test_the_blank_handout_earns_zero(rows, name):
    blank = rows[name, "blank"]
    assert blank["verdict"] == "rejected", blank
    assert blank["score"] == 0, blank


@pytest.mark.parametrize(("name", "student"), MISTAKES)
def test_a_known_mistake_loses_what_it_should(rows, name, student):
    full = rows[name, "solution"]["questions"]
    own = rows[name, student]["questions"]
    lost = {
        cell: full[cell] - own[cell]
        for cell in full
        if cell.startswith("test_") and own[cell] != full[cell]
    }
    assert lost == MISTAKES[name, student]["loses"]


def innet_column(text, id_column, column):
    """Return the cells of students who are, in this order, right, blank, failed, ungraded, absent."""
    cells = {row[id_column]: row[column] for row in csv.DictReader(io.StringIO(text))}
    return [cells[student] for student in ("solution", "blank", "corrupt", "late", "gigabytes")]


def test_canvas_gets_its_two_headings(exported):
    assert exported("--format", "canvas").splitlines()[:2] == [
        "Student,ID,SIS User ID,SIS Login ID,Section,della,innet,jobs,minilm,split,tpu",
        "Points Possible,,,,," + ",".join(["20.0"] * 6),
    ]


def test_canvas_tells_no_score_from_zero(exported):
    table = exported("--format", "canvas")
    assert innet_column(table, "SIS Login ID", "innet") == ["20.0", "0.0", "", "", ""]


def test_canvas_by_question_tells_no_score_from_zero(exported):
    table = exported("--format", "canvas", "--by-question")
    assert innet_column(table, "SIS Login ID", "innet: test_slot") == ["5.0", "0.0", "", "", ""]


def test_moodle_tells_no_score_from_zero_and_says_why(exported):
    table = exported("--format", "moodle")
    assert innet_column(table, "Username", "innet") == ["20.0", "0.0", "-", "-", "-"]
    statuses = innet_column(table, "Username", "innet status")
    assert statuses == ["graded", "graded", "error", "ungraded", "missing"]


def test_csv_by_question_for_one_assignment(exported):
    table = exported("--by-question", "--assignment", "tpu")
    assert "solution,tpu,test_my_gib,2.0,2.0,graded" in table
    assert ",innet," not in table


@pytest.fixture(scope="module")
def report(term):
    shell("labproof", "report", "--out", "r.html", cwd=term)
    return (term / "r.html").read_text()


@pytest.mark.parametrize(
    "title", ["Scores, after", "Checks most often failed", "Verdicts", "By backend"]
)
def test_the_report_has_each_figure_for_each_homework(report, title):
    assert report.count(f'alt="{title}') == 6


def test_the_report_names_no_student(rows, report):
    assert ("tpu", "gigabytes") in rows
    assert "gigabytes" not in report
