import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.autograde.notebook.scoring import score_test
from labproof.autograde.notebook.template import CellTemplate


def score(*outputs, source="f()"):
    cell = CellTemplate(
        name="t",
        cell_type="code",
        source=source,
        released=source,
        checksum=None,
        locked=True,
        solution=False,
        task=False,
        points=4.0,
    )
    return score_test(list(outputs), cell).score


def result(shown):
    return {"output_type": "execute_result", "data": {"text/plain": shown}}


def stderr(text):
    return {"output_type": "stream", "name": "stderr", "text": text}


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
        ("'all passed'", 4),
        ("array([0, 1])", 4),
        ("-1", None),
        ("4.1", None),
        ("nan", None),
    ],
)
def test_a_result_is_worth(shown, points):
    assert score(result(shown)) == points


def test_stderr_fails_a_test_only_where_it_reports_a_failure():
    assert score(stderr("UserWarning: slow")) == 4
    assert score(stderr("Ran 2 tests\n\nFAILED (failures=1)\n")) == 0
    assert score(stderr("wrong"), source="print('wrong', file=sys.stderr)") == 0


def test_an_error_after_a_result_still_fails():
    assert score(result("4"), {"output_type": "error"}) == 0


@given(st.text() | st.floats().map(repr) | st.floats().map("np.float64({!r})".format))
def test_no_result_gives_points_out_of_range(shown):
    points = score(result(shown))
    assert points is None or 0 <= points <= 4
