from types import SimpleNamespace

import pytest

from labproof.course.review.claims import SECONDS_HELD, Claims, Tab
from labproof.errors import LabproofError

FIRST, RELOADED, OTHER = Tab("ta1", "1"), Tab("ta1", "2"), Tab("ta2", "1")


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
def claims(clock):
    claims = Claims(lambda: clock.now)
    claims.take(["a", "b"], FIRST)
    return claims


def test_another_marker_cannot_take_any_part(claims):
    with pytest.raises(LabproofError, match="ta1 has this answer open"):
        claims.take(["b", "c"], OTHER)


def test_a_reloaded_tab_takes_it_over(claims):
    claims.take(["a", "b"], RELOADED)
    claims.release(FIRST)  # the old tab's goodbye may come late
    assert claims.of_others(OTHER) == {"a": RELOADED, "b": RELOADED}


def test_going_on_frees_it(claims):
    claims.take(["c"], FIRST)
    assert list(claims.of_others(OTHER)) == ["c"]


def test_it_lasts_from_its_last_renewal(claims, clock):
    clock.now = SECONDS_HELD - 1
    claims.take(["a", "b"], FIRST)
    clock.now += SECONDS_HELD - 1
    assert "a" in claims.of_others(OTHER)
    clock.now += 1
    assert claims.of_others(OTHER) == {}
