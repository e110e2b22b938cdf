"""Graders that are killed, run twice, or run again."""

import signal
import subprocess

import psutil
import pytest

from support.commands import wait_until
from support.courses import Course, answer, check

CELLS = [answer("code", "x = 1"), check("test", "assert x == 1", 1)]
SLOW = "import time; time.sleep(0.4); x = 1"


@pytest.fixture
def course(tmp_path):
    course = Course.make(tmp_path / "course", CELLS, "c.LabProof.jobs = 2")
    for number in range(12):
        course.submit(f"s{number:02}", course.handout(code=SLOW))
    return course


def start(course, *flags):
    command = ["nbgrader", "autograde", "ps", *flags]
    return subprocess.Popen(command, cwd=course.root, stderr=subprocess.PIPE, text=True)


def outcomes(course):
    return {(row.status, row.score) for row in course.standings().values()}


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_grader_loses_nothing_and_the_next_run_finishes(course, how):
    with start(course) as grader:
        wait_until(lambda: ("graded", 1) in outcomes(course))
        helpers = psutil.Process(grader.pid).children(recursive=True)
        grader.send_signal(how)
        if how == signal.SIGINT:
            assert "Traceback" not in grader.stderr.read()
    wait_until(lambda: all(map(has_ended, helpers)))
    assert outcomes(course) == {("graded", 1), ("ungraded", None)}
    assert "already graded" in course.autograde()
    assert outcomes(course) == {("graded", 1)}


@pytest.mark.parametrize("step", ["gradebook.AssignmentGradebook.save", "saving.publish"])
def test_a_forced_regrade_killed_between_two_steps_is_marked_then_finished(course, step):
    course.autograde("--student=s00")
    course.submit("s00", course.handout(code="x = 2"))
    course.configure(f"""
import os, sys
if "autograde" in sys.argv:
    from labproof.autograde.grading import saving
    from labproof.course import gradebook
    real = {step}
    {step} = lambda *given, **named: (real(*given, **named), os.kill(os.getpid(), 9))""")
    course.autograde("--student=s00", "--force", status=-9)
    assert course.standings()["s00"].status == "ungraded"
    course.configure()
    course.autograde("--student=s00")
    assert course.standings()["s00"].score == 0


def test_two_graders_take_turns(course):
    with start(course) as first, start(course) as second:
        logs = first.communicate()[1] + second.communicate()[1]
    assert (first.returncode, second.returncode) == (0, 0)
    assert "Waiting for it" in logs
    assert "12 already graded" in logs
    assert outcomes(course) == {("graded", 1)}


def test_a_regrade_that_fails_marks_the_old_grade(course):
    course.autograde("--student=s00")
    course.submit("s00", "{ damaged")
    course.autograde("--student=s00", "--force", status=1)
    row = course.standings()["s00"]
    assert (row.status, row.score) == ("error", None)
    assert course.rows(columns="auto_score, needs_manual_grade, flagged")["s00"] == {
        "test": (1, 1, 1)
    }


def test_a_newer_submission_is_ungraded_until_it_is_graded(course):
    course.submit("s00", "2027-01-01 10:00:00 UTC", "timestamp.txt")
    course.autograde("--student=s00")
    course.submit("s00", course.handout(code="x = 2"))
    course.submit("s00", "2027-01-02 10:00:00 UTC", "timestamp.txt")
    assert course.standings()["s00"].status == "ungraded"
    course.autograde("--student=s00")
    assert course.standings()["s00"].score == 0


def test_takes_up_what_a_killed_stock_grader_left(course):
    course.folder("s00", "autograded").mkdir(parents=True)
    course.submit("s00", course.handout(code="x = 1"))
    course.autograde("--student=s00")
    assert course.standings()["s00"].score == 1
