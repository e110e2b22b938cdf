"""Each way in which stock nbgrader gives a wrong grade, in one class graded by one command."""

import copy
import json
import os

import pytest
from nbformat.v4 import new_code_cell
from nbgrader.utils import compute_checksum

from support.courses import Course, answer, cell_named, check, locked

CELLS = [
    locked("setup", "import numpy as np"),
    answer("code", "def double(x): return 2 * x\ndef credit(): return 4"),
    check(
        "exact",
        "assert double(1) == 2\n### BEGIN HIDDEN TESTS\nassert double(5) == 10\n### END HIDDEN TESTS",
        2,
    ),
    check("partial", "credit()", 4),
]
DOUBLE = "def double(x): return 2 * x\n"
RIGHT = DOUBLE + "def credit(): return 4\n"
FAILS_HIDDEN = "def double(x): return 2\ndef credit(): return 4\n"


def copied(notebook):
    notebook.cells[2:2] = copy.deepcopy(notebook.cells[1:3])


def split(notebook):
    notebook.cells.insert(1, copy.deepcopy(notebook.cells[1]))
    notebook.cells[1].source, notebook.cells[2].source = notebook.cells[2].source.split("\n", 1)


def deleted(notebook):
    del notebook.cells[2]


def replaced(notebook):
    notebook.cells = [new_code_cell(notebook.cells[1].source)]


def skipped(notebook):
    notebook.cells[2].metadata.tags = ["skip-execution"]


def stripped(notebook):
    for cell in notebook.cells:
        cell.metadata = {}


def retyped(notebook):
    notebook.cells[2].cell_type = "markdown"


def remarked(notebook):
    notebook.cells[2].metadata.nbgrader.update(points=99, solution=True, schema_version=1)
    notebook.cells[2].source = "pass"
    notebook.cells.append(check("bonus", "pass", 50))


def typed_into_locked(notebook):
    notebook.cells[0].source += "\n" + RIGHT


def from_an_earlier_release(notebook):
    cell = notebook.cells[2]
    cell.source = "assert double(2) == 4"
    cell.metadata.nbgrader.checksum = compute_checksum(cell)


def looping(notebook):
    notebook.cells[1].source += "while True: pass"


def gives(value):
    return f"{DOUBLE}def credit(): return {value}"


# student: their code, what they did to the notebook, the two scores, and what the note says
GRADED = {
    "plain": (RIGHT, None, (2, 4), None),
    "wrong": (FAILS_HIDDEN, None, (0, 4), None),
    "copied": (RIGHT, copied, (2, 4), "copied or split"),
    "split": (RIGHT, split, (2, 4), "copied or split"),
    "deleted-right": (RIGHT, deleted, (2, 4), "exact was missing"),
    "deleted-wrong": (FAILS_HIDDEN, deleted, (0, 4), "exact was missing"),
    "replaced": (RIGHT, replaced, (2, 4), "partial was missing"),
    "skipped": (FAILS_HIDDEN, skipped, (0, 4), "skip-execution"),
    "stripped": (FAILS_HIDDEN, stripped, (0, 4), "known by its text"),
    "retyped": (FAILS_HIDDEN, retyped, (0, 4), "back into a code cell"),
    "remarked": (FAILS_HIDDEN, remarked, (0, 4), "exact is locked"),
    "typed-into-locked": ("", typed_into_locked, (0, 0), "setup is locked"),
    "earlier-release": (RIGHT, from_an_earlier_release, (2, 4), None),
    "numpy-zero": (gives("np.float64(0)"), None, (2, 0), None),
    "numpy-part": (gives("np.float32(1.5)"), None, (2, 1.5), None),
    "false": (gives("False"), None, (2, 0), None),
    "rounding": (gives("4.0000001"), None, (2, 4), "counted as 4"),
    "warned": (gives("__import__('warnings').warn('old') or 4"), None, (2, 4), "costs nothing"),
    "looping": (RIGHT, looping, (2, 4), "cell code timed out after 4 s"),
    "looping-test": (
        gives("max(0 for _ in iter(int, 1))"),
        None,
        (2, 0),
        "timed out",
    ),
    "silenced": (
        FAILS_HIDDEN + "get_ipython().showtraceback = lambda *a, **k: None",
        None,
        (0, 4),
        None,
    ),
}
RENAMED = [
    "hw (1).ipynb",
    "hw-out.ipynb",
    "HW.IPYNB",
    "ps/hw.ipynb",
    "hw.ipynb.json",
    "final.ipynb",
]
ERRORS = {
    "corrupt": "not a readable notebook",
    "not-cells": "not a readable notebook",
    "utf-16": "is not UTF-8 text",
    "dies": "the kernel died",
    "ambiguous": "hw (1).ipynb, hw (2).ipynb",
    "no-notebook": "not found among: hw.pdf",
    "linked": "link to outside",
    "bad-time": "which is no time",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = Course.make(tmp_path_factory.mktemp("right"), CELLS, "c.Execute.timeout = 4")
    for student, (code, change, *_) in GRADED.items():
        notebook = course.handout(code=code)
        if change:
            change(notebook)
        course.submit(student, notebook)
    right = course.handout(code=RIGHT)
    for number, name in enumerate(RENAMED):
        course.submit(f"renamed{number}", right, name)
    course.submit("worked-in-copy", course.handout())
    course.submit("worked-in-copy", right, "hw-Copy1.ipynb")
    course.submit("bom", "\ufeff" + json.dumps(right))
    course.submit("too-much", course.handout(code=gives("40")))

    course.submit("corrupt", json.dumps(right)[:300])
    course.submit("utf-16", json.dumps(right).encode("utf-16"))
    course.submit("not-cells", right | {"cells": [7]})
    course.submit("dies", course.handout(code=RIGHT + "import os; os._exit(1)"))
    course.submit("ambiguous", right, "hw (1).ipynb")
    course.submit("ambiguous", course.handout(code=FAILS_HIDDEN), "hw (2).ipynb")
    course.submit("no-notebook", b"%PDF", "hw.pdf")
    course.folder("linked").mkdir(parents=True)
    os.symlink(course.root / "source/ps/hw.ipynb", course.folder("linked") / "hw.ipynb")
    course.submit("bad-time", right)
    course.submit("bad-time", "yesterday-ish", "timestamp.txt")
    course.log = course.autograde(status=1)
    course.nbgrader("generate_feedback")
    return course


@pytest.mark.parametrize("student", GRADED)
def test_gets_the_right_grade_and_a_note(course, student):
    *_, (exact, partial), note = GRADED[student]
    row = course.standings()[student]
    assert course.rows()[student] == {"exact": exact, "partial": partial}
    assert (row.status, row.score) == ("graded", exact + partial)
    if note:
        assert note in " ".join(row.reasons)
        assert note in course.log
        assert note in course.feedback(student)
    else:
        assert row.reasons == []


@pytest.mark.parametrize(
    "student", [*(f"renamed{n}" for n in range(len(RENAMED))), "worked-in-copy"]
)
def test_a_file_that_is_plainly_the_homework_is_graded(course, student):
    row = course.standings()[student]
    assert row.score == 6
    assert "was graded as hw.ipynb" in row.reasons[0]


def test_a_byte_order_mark_is_no_damage(course):
    assert course.standings()["bom"].score == 6


@pytest.mark.parametrize("student", ERRORS)
def test_what_could_not_be_graded_is_an_error_and_never_a_score(course, student):
    row = course.standings()[student]
    assert (row.status, row.score) == ("error", None)
    assert ERRORS[student] in row.reasons[0]
    assert student not in course.rows()


def test_an_impossible_score_goes_to_a_person(course):
    row = course.standings()["too-much"]
    assert (row.status, row.score) == ("review", None)
    assert course.rows(columns="needs_manual_grade")["too-much"] == {"exact": 0, "partial": 1}


def test_a_time_out_is_flagged_in_formgrader(course):
    flagged = {
        student for student, cells in course.rows(columns="flagged").items() if cells["exact"]
    }
    assert flagged == {"looping", "looping-test"}


def test_progress_and_summary(course):
    assert "100%" in course.log
    assert "Summary: 30 graded, 22 repaired, 8 failed, 1 to review" in course.log


def test_the_hidden_test_is_what_ran(course):
    assert "double(5)" in cell_named(course.autograded("remarked"), "exact").source
