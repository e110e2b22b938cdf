"""The rules of scoring. tests/faults/test_silence_and_kernel.py has them with real kernels."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.autograde.notebook.reading import Passage, read_test
from labproof.autograde.notebook.scoring import score_test
from labproof.autograde.notebook.template import CellTemplate
from labproof.autograde.witness.authors import INSTRUCTOR, UNKNOWN
from labproof.autograde.witness.result import describe
from labproof.lesson import Marks

TEST = CellTemplate(
    name="t",
    cell_type="code",
    source="f()",
    released="f()",
    checksum=None,
    locked=True,
    solution=False,
    task=False,
    points=4.0,
)
BY_HAND = None
NO_SOLUTION = object()


def result(shown):
    return {"output_type": "execute_result", "data": {"text/plain": shown}}


def stderr(text):
    return {"output_type": "stream", "name": "stderr", "text": text}


def reported(value=None, outputs=()):
    """The reading of a test that ended on this value, in a kernel that makes reports."""
    length = sum(len(output.get("text", "")) for output in outputs)
    return read_test(outputs, {"result": describe(value), "stderr": [], "stderr_length": length})


def score_shown(*outputs):
    """The score where there are only outputs, and the solution shows 4."""
    return score_test(outputs, TEST, solution=read_test([result("4")])).score


@pytest.mark.parametrize(
    ("value", "solution", "points"),
    [
        (2.5, 4, 2.5),
        (Marks(3).score, Marks(4).score, 3),
        (np.int64(3), np.int64(4), 3),
        (np.array([[1.5]]), 4, 1.5),
        (Decimal("0.5"), 4, 0.5),
        (Fraction(3, 2), 4, 1.5),
        (np.False_, np.True_, 0),
        (True, 4, 4),
        (-1, 4, BY_HAND),
        (float("nan"), 4, BY_HAND),
        # The solution gives a score, and the answer none.
        (None, 4, 0),
        (None, True, 0),
        ("4", 4, BY_HAND),
        (np.array([4, 4]), 4, BY_HAND),
        # The solution gives no score.
        (np.array([0.3]), np.array([0.3]), 4),
        (np.float64(0.2), np.float64(0.3), 4),
        (np.float64(0.2), None, 4),
        (False, False, 4),
        (False, None, 0),
        (-1.5, -1.5, 4),
        (None, "passed", 4),
        # Stock nbgrader reads these as scores, so we give no more.
        (0.3, 0.3, 0.3),
        (0, None, 0),
        (0.0, 5.0, 0),
        (5.0, 5.0, BY_HAND),
        (2.5, NO_SOLUTION, 2.5),
        (None, NO_SOLUTION, 4),
        (False, NO_SOLUTION, 0),
        (np.float64(4), NO_SOLUTION, 4),
        (np.float64(0.3), NO_SOLUTION, BY_HAND),
    ],
)
def test_a_value_is_worth(value, solution, points):
    solutions = None if solution is NO_SOLUTION else reported(solution)
    assert score_test([], TEST, reported(value), solutions).score == points


@pytest.mark.parametrize(
    ("shown", "points"),
    [
        ("2.5", 2.5),
        ("np.int64(3)", 3),
        ("np.False_", 0),
        ("tensor(0.)", 0),
        ("tensor(False)", 0),
        ("tensor([1.5000], grad_fn=<MulBackward0>)", 1.5),
        ("Array(2., dtype=float32)", 2),
        ("array(0)", 0),
        ("Decimal('0.5')", 0.5),
        ("Fraction(3, 2)", 1.5),
        ("-1e-12", 0),
        ("True", 4),
        ("'all passed'", BY_HAND),
        ("-1", BY_HAND),
        ("4.1", BY_HAND),
        ("nan", BY_HAND),
    ],
)
def test_without_a_report_a_shown_result_is_worth(shown, points):
    assert score_shown(result(shown)) == points


def test_without_a_report_silence_is_no_pass_and_any_stderr_fails():
    assert score_shown() is BY_HAND
    assert score_shown(stderr("UserWarning: slow"), result("4")) == 0


@pytest.mark.parametrize("report", ["text", {"result": 7}, {"result": {"kind": "number"}}])
def test_a_damaged_report_counts_as_none(report):
    assert read_test([result("2")], report) == read_test([result("2")])


def test_a_score_that_is_shown_but_is_not_the_last_value_counts_if_the_solutions_is_too():
    outputs = [result("1.0")]
    reading = reported(None, outputs)
    assert score_test(outputs, TEST, reading, reported(None, [result("4.0")])).score == 1
    assert score_test(outputs, TEST, reading, reported(None)).score == 4


def test_a_result_that_a_courses_preprocessor_rewrote_counts():
    assert score_test([result("2")], TEST, reported(4, [result("4")]), reported(4)).score == 2


HIDDEN_REPORT = Passage(INSTRUCTOR, "wrong", was_shown=False)


@pytest.mark.parametrize(
    ("passage", "if_the_solution_has_it_too", "if_it_has_not", "with_no_solution"),
    [
        (Passage(INSTRUCTOR, "wrong"), 0, 0, 0),
        (HIDDEN_REPORT, 4, 0, BY_HAND),
        (Passage("unittest", "OK"), 4, 4, 4),
        (Passage("unittest", "FAILED (", is_failure=True), 0, 0, 0),
        (Passage("course_tools", "wrong"), 4, 0, BY_HAND),
        (Passage(UNKNOWN, "from a process"), 4, BY_HAND, BY_HAND),
    ],
)
def test_stderr_is_worth(passage, if_the_solution_has_it_too, if_it_has_not, with_no_solution):
    outputs = [stderr(passage.text)] if passage.was_shown else []
    reading = replace(reported(), stderr=[passage])
    scores = [
        score_test(outputs, TEST, reading, other).score for other in (reading, reported(), None)
    ]
    assert scores == [if_the_solution_has_it_too, if_it_has_not, with_no_solution]


def test_stderr_that_a_courses_preprocessor_removed_is_free():
    reading = replace(reported(), stderr=[Passage(INSTRUCTOR, "wrong")])
    assert score_test([], TEST, reading, reported()).score == 4


def test_stderr_that_the_kernel_did_not_see_written_is_no_pass():
    outputs = [stderr("from a forked process")]
    reading = read_test(outputs, {"result": describe(None), "stderr": [], "stderr_length": 0})
    assert score_test(outputs, TEST, reading, reported()).score is BY_HAND


def test_an_error_after_a_result_still_fails():
    assert score_shown(result("4"), {"output_type": "error"}) == 0


@given(st.text() | st.floats().map(repr) | st.floats().map("np.float64({!r})".format))
def test_no_result_gives_points_out_of_range(shown):
    points = score_shown(result(shown))
    assert points is None or 0 <= points <= 4
