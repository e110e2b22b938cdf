"""`labproof watch`, with hand-ins and replies in Canvas."""

from unittest.mock import patch

import pytest

from labproof.autograde.watch import canvas_inbox, collecting, replies
from labproof.autograde.watch.attempts import Attempts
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


def test_a_file_that_comes_late_is_graded_and_a_kill_loses_no_reply(fresh, monkeypatch):
    monkeypatch.setattr(canvas_inbox, "SECONDS_AFTER_AN_ERROR", 0)
    monkeypatch.setattr(collecting, "SECONDS_BEFORE_ANOTHER_TRY", 0)
    fresh.canvas.fail("GET", "/stored/")
    fresh.hand_in("ann")
    with watching(fresh.course) as watch:
        watch.until(lambda: texts(fresh, "ann"))
        assert "could not be graded" in texts(fresh, "ann")[0]
        fresh.canvas.mend()
        with patch.object(Attempts, "finish", side_effect=SystemExit), pytest.raises(SystemExit):
            watch.until(lambda: False)
    with watching(fresh.course) as watch:
        watch.until(fresh.canvas.scores)
    assert fresh.canvas.scores() == {"ann": 10}


def test_a_new_student_and_a_new_due_date_come_with_the_hand_in(fresh):
    with watching(fresh.course) as watch:
        watch.settle()
        fresh.canvas.students["ann"].own_due = fresh.time(5)
        fresh.hand_in("ann", hours=3)
        watch.until(fresh.canvas.scores)
        assert fresh.canvas.scores() == {"ann": 10}
        fresh.canvas.enrol("di")
        fresh.hand_in("di")
        watch.until(lambda: "di" in fresh.canvas.scores())


def test_an_excused_student_gets_a_reply_and_no_score(fresh):
    fresh.run("pull")
    fresh.run("excuse", "ann", "--reason", "Ill.")
    with watching(fresh.course) as watch:
        fresh.hand_in("ann")
        fresh.hand_in("bo")
        watch.until(lambda: texts(fresh, "ann") and texts(fresh, "bo"))
        watch.settle()
    assert fresh.canvas.scores() == {"bo": 10}
