"""What a test cell shows of the points that it has not checked."""

import pytest
from IPython.core.formatters import DisplayFormatter

from labproof.lesson import Marks, expect


@pytest.mark.parametrize(
    ("checked", "execution", "is_said"), [(1, "", True), (4, "", False), (1, "autograde", False)]
)
def test_a_student_is_told_of_the_points_that_were_not_checked(
    checked, execution, is_said, capsys, monkeypatch
):
    monkeypatch.setenv("NBGRADER_EXECUTION", execution)
    marks = Marks(4)
    with marks.part(checked, "visible", "try again"):
        expect(False, 1, 2)
    shown, _ = DisplayFormatter().format(marks.score)
    assert shown["text/plain"] == str(4.0 - checked)
    said = "0 of 1 points that can be checked here; 3 more are checked after you hand in."
    assert (said in capsys.readouterr().out) == is_said
    assert ("text/html" in shown) == is_said  # which takes the place of the number on a page


def test_s6_validate_is_given_the_reason_where_it_looks_for_one(capsys, monkeypatch):
    monkeypatch.setenv("NBGRADER_VALIDATING", "1")
    with Marks(4).part(1, "visible", "try again"):
        expect(False, 1, 2)
    assert (
        capsys.readouterr().err == "0/1 visible\n  Expected: 1.\n  Found: 2.\n  Next: try again.\n"
    )
