"""`labproof watch`, with hand-ins and replies in Canvas."""

import pytest

from labproof.autograde.watch import canvas_inbox, replies
from support import term_course
from support.watching import watching


@pytest.fixture(autouse=True)
def without_waiting(monkeypatch, fresh):
    monkeypatch.setattr(canvas_inbox, "SECONDS_BETWEEN_POLLS", 0.05)
    monkeypatch.setattr(replies, "utc_now", lambda: fresh.time(-1))
    with term_course.remembered_kernels():
        yield


def texts(here, student):
    return [comment.text for comment in here.canvas.comments(student)]


def test_each_attempt_gets_one_comment_and_its_score_even_after_a_restart(fresh):
    with watching(fresh.course) as watch:
        fresh.hand_in("ann", number=7, hours=-3)
        watch.until(lambda: texts(fresh, "ann"))
        assert fresh.canvas.scores() == {"ann": 6}
        fresh.canvas.grade("bo", 1)
        fresh.hand_in("bo")
        fresh.hand_in("ann", hours=-2)
        watch.until(lambda: len(texts(fresh, "ann")) == 2 and texts(fresh, "bo"))
        watch.settle()
    assert "right: 0 of 4\nA check failed." in texts(fresh, "ann")[0]
    assert "(Score: 10 / 10)" in texts(fresh, "bo")[0]
    assert fresh.canvas.scores() == {"ann": 10, "bo": 1}  # a person gave that one
    writes = len(fresh.canvas.writes())
    with watching(fresh.course) as watch:
        watch.settle()
    assert len(fresh.canvas.writes()) == writes


def test_a_receipt_posts_no_score_and_the_days_limit_holds(fresh):
    fresh.write_course_file(more='before_due = "receipt"\nattempts_per_day = 1')
    with watching(fresh.course) as watch:
        fresh.hand_in("ann", number=7, hours=1)
        watch.until(lambda: texts(fresh, "ann"))
        fresh.hand_in("ann", hours=2)
        watch.until(lambda: len(texts(fresh, "ann")) == 2)
        watch.settle()
    assert [text.partition("\n")[0] for text in texts(fresh, "ann")] == [
        "ps: received",
        "ps: waits for its turn",
    ]
    assert fresh.canvas.scores() == {}
    assert fresh.scores()["ann"] == 5.4


def test_what_was_pulled_is_left_for_push(fresh):
    fresh.hand_in("ann")
    fresh.run("pull")
    with watching(fresh.course) as watch:
        watch.settle()
    assert fresh.scores()["ann"] == 10
    assert not fresh.canvas.writes()
