"""The steps that `labproof watch` takes one at a time."""

from pathlib import Path

from labproof.course.canvas.homework import CanvasHomework
from labproof.course.canvas.outbox import Result
from labproof.course.grades.grade import grade_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout


def connect():
    homework = CanvasHomework(Layout.find(Path.cwd()), "ps")
    homework.store_class()
    return homework


def test_a_hand_in_is_seen_fetched_and_then_placed(fresh, tmp_path_factory):
    homework = connect()
    fresh.hand_in("bo")
    fresh.canvas.requests.clear()
    (hand_in,) = homework.poll()
    assert len(fresh.canvas.requests) == 1
    assert (hand_in.student, hand_in.time, hand_in.attempt) == ("bo", fresh.time(-1), 1)
    downloaded = homework.intake.download(hand_in, tmp_path_factory.mktemp("scratch"))
    assert not homework.poll()[0].is_collected
    assert homework.intake.place(downloaded).new == ["bo"]
    assert homework.poll()[0].is_collected


def test_an_answer_is_posted_once_and_only_for_the_newest_attempt(graded):
    canvas = graded.canvas
    homework = connect()
    hand_in = homework.poll()[0]
    grade = grade_of(Snapshot.read(homework.layout, "ps"), "ann")

    def answer(*arguments):
        return homework.answer(hand_in, *arguments)["ann"].result

    assert answer("Received <b> & thanks.") is Result.POSTED
    assert canvas.scores() == {}
    assert answer("All passed.", grade) is Result.POSTED
    graded.run("push")
    canvas.comment_as("ann", canvas.comments("ann")[0].text)
    assert answer("All passed.", grade) is Result.UNCHANGED
    assert canvas.scores()["ann"] == 10
    assert canvas.comments("ann")[0].text.startswith("Received <b> & thanks.\n")

    canvas.grade("ann", 2)
    assert answer("Once more.", grade) is Result.HELD
    graded.hand_in("ann", hours=0)
    assert answer("Too late.") is Result.HELD
    assert len(canvas.comments("ann")) == 4
