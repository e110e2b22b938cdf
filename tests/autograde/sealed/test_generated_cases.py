"""`agrees_with_solution`, in the grader and in a student's own session."""

import ast
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import torch

from labproof.lesson.likeness import Tolerance, is_like
from support.commands import shell
from support.courses import Course, answer, check, locked
from support.sealed import SEALED, hidden

GIVEN = """
from labproof.lesson import Marks, agrees_with_solution
def numbers(rng, size): return (rng.integers(-1000, 1000, size).tolist(),)
"""
SOLUTION = """
def total(items): return sum(items)
def mean(items): return total(items) / len(items)
def tidy(items): items.sort()
def tiny(items): return 1e-11 * items[0]
def say(items): print(items)
"""
MEAN = (
    "marks = Marks(2)\n"
    + hidden("with marks.part(2, 'any list', 'try some'):\n    agrees_with_solution(mean, numbers)")
    + "\nmarks.score"
)
FLOOR = "def mean(items): return sum(items) // len(items)\ndef tidy(items): sorted(items)"
ANSWERS = {
    "right": "import numpy\nmean = lambda items: numpy.float32(numpy.mean(items))\ndef tidy(items): items[:] = sorted(items)",
    "floor": FLOOR,
    "same_floor": FLOOR,
    "no_function": "mean = tidy = 3",
    "breaks_the_helper": "total = lambda items: 0\nmean = lambda items: 0\ndef tidy(items): items.clear()",
}


def make(root, config, test=MEAN):
    cells = [
        locked("given", GIVEN),
        answer("code", SOLUTION),
        check("mean", test, 2),
        check("tidy", "assert agrees_with_solution(tidy, numbers, cases=10)", 1),
    ]
    return Course.make(root, cells, config)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = make(tmp_path_factory.mktemp("cases"), SEALED + "c.LabProof.hide_tests = True")
    for student, code in ANSWERS.items():
        course.submit(student, course.handout(code=code))
    course.autograde()
    return course


def failing_case(course, student):
    items, returned = re.search(
        r"mean\((.*)\) returned (-?\d+)", course.printed(student, "mean")
    ).groups()
    return ast.literal_eval(items), int(returned)


def test_only_the_right_answer_earns(course):
    assert course.rows() == {student: {"mean": 0, "tidy": 0} for student in ANSWERS} | {
        "right": {"mean": 2, "tidy": 1}
    }


def test_the_feedback_shows_the_smallest_failing_case_and_not_the_solutions_result(course):
    items, returned = failing_case(course, "floor")
    assert len(items) == 2  # the mean of one number is whole
    assert returned == sum(items) // 2 != sum(items) / 2
    course.nbgrader("generate_feedback", "--student", "floor")
    page = course.feedback("floor")
    assert f"mean({items}) returned {returned}" in page
    assert f"{sum(items) / 2}" not in page[page.index("<body") :]
    assert "left its arguments as" in page


def test_the_cases_are_the_students_own_and_a_regrade_repeats_them(course):
    first = failing_case(course, "floor")
    assert first != failing_case(course, "same_floor")
    course.autograde("--force", "--student", "floor")
    assert failing_case(course, "floor") == first

    (course.root / ".labproof/secret.toml").unlink()
    course.autograde("--force", "--student", "floor")
    assert failing_case(course, "floor") != first


def test_validate_needs_no_judge(course):
    submitted = course.folder("right") / "hw.ipynb"
    assert "Success" in shell("nbgrader", "validate", submitted, cwd=course.root).stdout
    blank = course.root / "release/ps/hw.ipynb"
    assert "VALIDATION FAILED" in shell("nbgrader", "validate", blank, cwd=course.root).stdout


def test_without_sealing_nobody_gets_a_score(tmp_path):
    course = make(tmp_path, "")
    course.submit("floor", course.handout(code=FLOOR))
    assert "Set c.LabProof.sealed = True" in course.autograde(status=1)
    course.autograde("--LabProof.check_source=False")
    assert course.rows() == {"floor": {"mean": None, "tidy": None}}


def test_a_tiny_result_is_not_zero(tmp_path):
    course = make(tmp_path, SEALED, "agrees_with_solution(tiny, numbers)")
    course.submit("zero", course.handout(code="tiny = lambda items: 0"))
    course.submit("right", course.handout(code="tiny = lambda items: items[0] / 1e11"))
    course.autograde()
    assert {student: cells["mean"] for student, cells in course.rows().items()} == {
        "zero": 0,
        "right": 2,
    }


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("mean, lambda rng, size: [1] * (10 - size)", "the solution raises ZeroDivisionError"),
        ("mean, lambda rng: [1]", "fails with the solution (TypeError"),
        ("say, numbers", "returns nothing and changes nothing"),
    ],
)
def test_an_authors_mistake_stops_the_grading(tmp_path, test, cause):
    course = make(tmp_path, SEALED, f"agrees_with_solution({test})")
    course.submit("right", course.handout(code=ANSWERS["right"]))
    assert cause in course.autograde(status=1)


@pytest.mark.parametrize(
    ("found", "expected", "is_right"),
    [
        (1.0000001, 1.0, True),
        (1.001, 1.0, False),
        (10**9 + 1, 10**9, False),
        (10**30 + 1, 10**30, False),
        (3.0, 3, True),
        (Fraction(1, 2), 0.5, True),
        ("0.5", 0.5, False),
        (None, float("nan"), False),
        (float("nan"), float("nan"), True),
        ([0.5], 0.5, False),
        (np.array([1, 2]), [1, 2], True),
        ((1, 2), np.array([1.0, 2.0]), True),
        ([[1], [1, 2]], np.ones((2, 2)), False),
        (np.ones((2, 1)), np.ones(2), False),
        (torch.ones(2, requires_grad=True), torch.ones(2, dtype=torch.bfloat16), True),
        ("ab", ["a", "b"], False),
        ({"a": [1.0]}, {"a": (1,)}, True),
        ({"a": 1, "b": 2}, {"a": 1}, False),
        ([1], {1}, False),
        (0, None, False),
        (
            pd.DataFrame({"a": [1.0, None], "b": ["x", "y"]}),
            pd.DataFrame({"a": [1 + 1e-9, None], "b": ["x", "y"]}),
            True,
        ),
        (pd.Series([1], index=["a"]), pd.Series([1], index=["b"]), False),
        (pd.Series([1, 2]), pd.Series([1, 2]), True),
    ],
)
def test_what_counts_as_the_same_result(found, expected, is_right):
    assert is_like(found, expected, Tolerance(1e-6, 1e-6)) is is_right
