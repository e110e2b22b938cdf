"""The trial finds which tests can be sealed, and the rest run as they always have."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from support.courses import Course, answer, cell_named, check, locked
from support.sealed import SEALED, hidden, tagged, unsealed_in

SOLUTION = """
import math
class Half:
    def __eq__(self, other): return other == 0.5
def square(x): return x * x
def text(): return '2 + 2'
open('made.py', 'w').write('value = 3')
"""
# Each test, and the start of the reason that it is not sealed.
TESTS = {
    "plain": ("assert square(3) == 9", None),
    "shell": ("!true\nassert square(2) == 4", "uses a magic or a shell command"),
    "refused": ("assert square(4) == 16", "is tagged unsealed"),
    "compares_itself": ("assert Half() == 0.5", "fails in the judge (AssertionError"),
    "evaluates": ("assert eval(text()) == 4", "evaluates text that may be the student's"),
    "runs_a_file": (
        "import importlib.util as u\nspec = u.spec_from_file_location('made', 'made.py')\nmade = u.module_from_spec(spec)\nspec.loader.exec_module(made)\nassert made.value == 3",
        "runs made.py, which the student's code can write",
    ),
    "only_imports": ("assert math.pi > 3", "would give points to the blank handout"),
    "leaves_a_name": (
        hidden("nine = square(3)\nassert nine == 9"),
        "leaves something behind that cell uses_it",
    ),
    "broken": ("assert square(2) == 5", "fails with the solution (AssertionError"),
    "after_all": ("assert square(5) == 25", None),
}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    cells = [answer("code", SOLUTION)]
    for name, (test, _) in TESTS.items():
        tags = ["Unsealed"] if name == "refused" else []
        cells.append(tagged(check(name, test, 1), *tags))
        if name == "leaves_a_name":
            cells.append(locked("uses_it", "print(nine)"))
    course = Course.make(tmp_path_factory.mktemp("mixed"), cells, SEALED)
    course.submit("right", course.handout(code=SOLUTION))
    return course, course.autograde()


@pytest.mark.parametrize("name", TESTS)
def test_each_is_listed_with_its_reason_and_keeps_its_score(mixed, name):
    course, log = mixed
    _, reason = TESTS[name]
    if reason is None:
        assert name not in unsealed_in(log)
    else:
        assert unsealed_in(log)[name].startswith(reason)
    assert course.rows()["right"][name] == (name != "broken")


def test_a_tag_that_requires_sealing_stops_the_grading_of_a_test_that_cannot_be(tmp_path):
    cells = [answer("code", "x = 1"), check("test", "!true\nassert x == 1", 1)]
    course = Course.make(tmp_path, cells, SEALED)
    course.submit("ann", course.handout(code="x = 1"))
    course.autograde()

    path = tmp_path / "source/ps/hw.ipynb"
    source = nbformat.read(path, as_version=4)
    tagged(cell_named(source, "test"), "sealed")
    nbformat.write(source, path)
    assert course.standings()["ann"].status == "ungraded"
    assert (
        "test test of hw is tagged sealed, so it must be sealed, but it uses a magic"
        in course.autograde(status=1)
    )
    log = course.autograde("--LabProof.check_source=False", status=1)
    assert "is tagged sealed, but there is no trial of its source" in log


FAIR = """
class Number:
    def __init__(self, value): self.value = value
    def __eq__(self, other): return self.value == other
    def __sub__(self, other): return self.value - other
"""
# The answer, and what it earns in each test: None is left to a person.
STUDENTS = {
    "own_number": (FAIR + "def size(items): return Number(len(items))", [None, None, None, None]),
    "too_large": (
        "import numpy\ndef size(items): return numpy.broadcast_to(0.0, 2**26)",
        [None] * 4,
    ),
    "forgot_to_call": ("def size(items): return items.__len__", [0, 0, 0, 0]),
    "spoils_its_input": ("size = len\nITEMS.clear()", [1, 1, None, 1]),
    "changed_the_setting": ("size = len\nwanted = 5", [1, 1, 1, 1]),
    "hangs_once": (
        "def size(items):\n    while items == [1]: pass\n    return len(items)",
        [0, 1, 1, 1],
    ),
    "interrupts_the_judge": (
        "import os, signal, psutil, time\ndef size(items):\n    if items == [1]:\n        for other in psutil.Process().parent().children():\n            if other.pid != os.getpid(): other.send_signal(signal.SIGINT)\n        time.sleep(0.2)\n    return len(items)",
        [0, 1, 1, 1],
    ),
}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    cells = [
        locked("given", "ITEMS = [5, 6, 7]"),
        new_code_cell("wanted = 2"),
        answer("code", "size = len"),
        check(
            "equal",
            "try:\n    found = size([1])\nexcept BaseException:\n    found = 1\nassert found == 1",
            1,
        ),
        check("near", "assert abs(size([1, 2]) - 2) < 0.1", 1),
        check("untouched", "assert size(ITEMS) == 3\nassert ITEMS == [5, 6, 7]", 1),
        check("setting", "assert size('ab') == wanted", 1),
    ]
    course = Course.make(
        tmp_path_factory.mktemp("awkward"), cells, SEALED + "c.Execute.timeout = 4"
    )
    for student, (code, _) in STUDENTS.items():
        course.submit(student, course.handout(code=code))
    killer = "import os, psutil\ndef size(items):\n    for other in psutil.Process().parent().children():\n        if other.pid != os.getpid(): other.kill()"
    course.submit("kills_the_judge", course.handout(code=killer))
    assert unsealed_in(course.autograde(status=1)) == {}
    return course


@pytest.mark.parametrize("student", STUDENTS)
def test_what_cannot_be_judged_waits_for_a_person(awkward, student):
    scores = awkward.rows()[student]
    assert [scores[name] for name in ("equal", "near", "untouched", "setting")] == STUDENTS[
        student
    ][1]
    waits = None in scores.values()
    assert awkward.standings()[student].status == ("review" if waits else "graded")


def test_a_waiting_test_says_why(awkward):
    reasons = " ".join(awkward.standings()["own_number"].reasons)
    assert "Test equal cannot compare the answer's Number with its own value" in reasons
    assert "too large" in " ".join(awkward.standings()["too_large"].reasons)


def test_a_lost_judge_is_an_error_and_no_zero(awkward):
    standing = awkward.standings()["kills_the_judge"]
    assert (standing.status, standing.score) == ("error", None)
    assert "ended the judge in test equal" in standing.reasons[0]
