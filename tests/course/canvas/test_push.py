from pathlib import Path

import pytest

from labproof.course.canvas.client import Client
from support.canvas_server import BROKEN, EXPIRED, HANG_UP, THROTTLED
from support.commands import labproof

USUAL = {"ann": 10, "bo": 5.4}


def comment_counts(canvas):
    return [len(canvas.comments(each)) for each in canvas.students]


@pytest.mark.parametrize("status", [302, 201])
def test_score_comment_and_page_are_posted_once(graded, status):
    canvas = graded.canvas
    canvas.uploads_end_with = status
    assert "Would post: bo: 5.4" in graded.run("push", "--dry-run")
    assert canvas.writes() == []

    printed = graded.run("push")
    assert "2 posted, 0 unchanged, 0 held back.\nLeft without a score: 1 missing." in printed
    assert canvas.scores() == USUAL
    (comment,) = canvas.comments("bo")
    assert comment.text.startswith("Your work earned 6 of 10 points. It was late, so your score is")
    assert comment.files == {"hw.html": graded.course.feedback("bo").encode()}
    assert comment.attempt == 1

    writes, files = len(canvas.writes()), graded.files()
    assert "0 posted, 2 unchanged" in graded.run("push")
    assert (len(canvas.writes()), graded.files()) == (writes, files)


def test_a_new_mark_replaces_ours_with_a_new_page(graded):
    graded.run("push")
    graded.course.mark("ann", "right", 1)
    graded.run("push")
    assert graded.canvas.scores() == {"ann": 7, "bo": 5.4}
    first, second = graded.canvas.comments("ann")
    assert first.files != second.files


def test_work_without_a_current_score_is_not_posted(graded):
    graded.course.submit("ann", "changed", "notes.txt")
    assert "1 ungraded" in graded.run("push", "--overwrite")
    assert graded.canvas.scores() == {"bo": 5.4}
    assert comment_counts(graded.canvas) == [0, 1, 0]


def test_an_older_attempt_is_not_posted(graded):
    graded.run("push")
    graded.hand_in("ann", hours=0)
    assert "ann: Canvas has an attempt that is not in" in graded.run("push", "--overwrite")
    assert comment_counts(graded.canvas) == [1, 1, 0]
    graded.run("pull")
    graded.autograde()
    graded.run("push")
    assert [comment.attempt for comment in graded.canvas.comments("ann")] == [1, 2]
    assert graded.canvas.students["ann"].graded_attempt == 2


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda canvas: canvas.grade("ann", 3), "was set to 3 in Canvas"),
        (lambda canvas: canvas.grade("ann", None), "was cleared in Canvas"),
        (lambda canvas: canvas.excuse("ann"), "are excused"),
    ],
)
def test_a_change_in_canvas_stays_unless_overwritten(graded, change, said):
    graded.run("push")
    change(graded.canvas)
    changed = graded.canvas.scores()
    assert said in graded.run("push")
    assert graded.canvas.scores() == changed
    graded.run("push", "--overwrite")
    assert graded.canvas.scores() == USUAL
    assert comment_counts(graded.canvas) == [1, 1, 0]


def test_a_grade_typed_during_the_push_stays_but_the_missing_policys_does_not(graded, monkeypatch):
    upload = Client.upload

    def upload_while_someone_grades(*arguments):
        graded.canvas.grade("bo", 2)
        return upload(*arguments)

    monkeypatch.setattr(Client, "upload", upload_while_someone_grades)
    graded.canvas.students["ann"].entered_score = 0
    assert "1 posted, 0 unchanged, 1 held back" in graded.run("push")
    assert graded.canvas.scores() == {"ann": 10, "bo": 2}


@pytest.mark.parametrize(("percent", "score"), [(20, 4), (0, 5.4)])
def test_only_one_late_penalty_applies(graded, percent, score):
    graded.canvas.late_percent_a_day = percent
    graded.run("push")
    assert graded.canvas.scores() == {"ann": 10, "bo": score}
    assert "2 unchanged" in graded.run("push")


def test_other_points_possible_are_pointed_out(graded):
    graded.canvas.assignment["points_possible"] = 100
    assert "out of 100 in Canvas, and of 10 here" in graded.run("push", "--dry-run")


@pytest.mark.parametrize(
    ("method", "path", "answer", "after_doing_it"),
    [
        ("POST", "/comments/files", EXPIRED, False),
        ("POST", "/upload", BROKEN, False),
        ("GET", "/create_success", BROKEN, False),
        ("PUT", "", THROTTLED, False),
        ("PUT", "", BROKEN, True),
        ("PUT", "", HANG_UP, True),
    ],
)
def test_the_next_push_completes_one_that_failed(graded, method, path, answer, after_doing_it):
    graded.canvas.fail(method, path, answer, skip=1, after_doing_it=after_doing_it)
    assert "Failed: bo" in graded.run("push", status=1)
    graded.canvas.mend()
    graded.run("push")
    assert graded.canvas.scores() == USUAL
    assert comment_counts(graded.canvas) == [1, 1, 0]


def test_a_score_whose_answer_was_lost_is_still_ours(graded):
    graded.canvas.fail("PUT", "", HANG_UP, times=1, after_doing_it=True)
    graded.run("push", status=1)
    graded.course.mark("ann", "right", 1)
    graded.run("push")
    assert graded.canvas.scores()["ann"] == 7


@pytest.mark.parametrize(
    ("fields", "status", "said"),
    [
        ({"grading_type": "pass_fail"}, 2, "Display Grade as"),
        ({"moderated_grading": True}, 2, "is moderated"),
        ({"in_closed_grading_period": True}, 1, "(Cannot grade this submission at this time)"),
    ],
)
def test_an_assignment_that_takes_no_score(graded, fields, status, said):
    graded.canvas.assignment |= fields
    assert said in graded.run("push", status=status)
    assert graded.canvas.scores() == {}


def test_a_score_that_is_left_from_earlier_work_is_named(graded):
    graded.run("push")
    graded.hand_in("ann", number=7, hours=-0.5)
    graded.run("pull")
    assert "ann keeps 10 in Canvas" in graded.run("push", "--dry-run")


def test_the_excused_and_the_dropped_are_named_and_get_no_score(graded):
    graded.run("excuse", "ann", "--reason", "Ill.")
    Path("roster.csv").write_text("id\nann\ncy\n")
    assert labproof("roster", "roster.csv").exit_code == 0
    printed = graded.run("push")
    assert "Excused here, so no score is posted: ann." in printed
    assert "still in Canvas, so no score is posted: bo." in printed
    assert graded.canvas.scores() == {}


def test_a_voided_question_is_left_out_of_the_score_that_is_posted(graded):
    graded.run("void", "right", "--reason", "Unclear.")
    assert "set its points in Canvas to 6" in graded.run("push")
    assert graded.canvas.scores() == {"ann": 6, "bo": 5.4}
