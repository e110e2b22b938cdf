"""A class's feedback is the same on all cores as on one, and with nbgrader's own `GetGrades`."""

import os
import shutil
import signal
import subprocess

import pytest
from nbformat.v4 import new_markdown_cell
from nbgrader.converters import Autograde, GenerateFeedback
from traitlets.config import Config

from labproof.course.steps import nbgrader_step
from labproof.system.platforms import is_linux
from support.courses import Course, answer, check, essay

STUDENTS = [f"s{number:02}" for number in range(20)]
TWO_CORES = "c.LabProof.jobs = 2\n"
LOG_OF_PROCESSES = "--Application.log_format=%(process)d %(message)s"

pytestmark = pytest.mark.skipif(not is_linux(), reason="Only on Linux are the cores shared.")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    task = new_markdown_cell("Draw it.")
    marks = {"grade": False, "solution": False, "locked": True, "task": True, "schema_version": 3}
    task.metadata.nbgrader = marks | {"grade_id": "task", "points": 4}
    cells = [answer("code", "x = 1"), check("test", "assert x == 1", 2), essay("essay", 3), task]
    course = Course.make(tmp_path_factory.mktemp("class"), cells)
    for number, student in enumerate(STUDENTS):
        course.submit(student, course.handout(code=f"x = {number % 2}", essay=f"By {student}."))
    nbgrader_step(Autograde, course.root, course.assignment)
    course.mark("s00", "essay", 1.5, "Half *right*.")
    course.mark("s01", "task", 4, "Well drawn.")
    course.sql("UPDATE grade SET extra_credit = 1 WHERE manual_score = 4")
    return course


@pytest.fixture
def course(graded, tmp_path):
    course = graded.copied_to(tmp_path / "course")
    course.configure(TWO_CORES)
    return course


def pages(course):
    found = course.root.glob("feedback/*/ps/hw.html")
    return {page.parent.parent.name: page.read_text() for page in found}


def processes_that_converted(log):
    return {line.split()[0] for line in log.splitlines() if "Converting notebook" in line}


def test_two_processes_make_the_pages_that_nbgraders_own_steps_make_in_turn(course):
    log = course.nbgrader("generate_feedback", LOG_OF_PROCESSES).stderr
    assert len(processes_that_converted(log)) == 2
    shared = pages(course)
    assert sorted(shared) == STUDENTS
    for student, page in shared.items():
        assert [each for each in STUDENTS if f"By {each}." in page] == [student]
    assert "Half <em>right</em>." in shared["s00"]

    shutil.rmtree(course.root / "feedback")
    config = Config({"GenerateFeedback": {"post_convert_hook": lambda **_: None}})
    nbgrader_step(GenerateFeedback, course.root, course.assignment, config)
    assert pages(course) == shared


def test_a_courses_hook_sees_each_student_in_turn_and_its_comments_are_shown(course):
    course.configure(f"""{TWO_CORES}
import itertools, sqlite3
turns = itertools.count()
def comment(**_):
    with sqlite3.connect("gradebook.db") as db:
        db.execute("UPDATE comment SET manual_comment = ?", [f"Turn {{next(turns)}}."])
c.GenerateFeedback.pre_convert_hook = comment
""")
    course.nbgrader("generate_feedback")
    for turn, student in enumerate(STUDENTS):
        assert f"Turn {turn}." in course.feedback(student)


def test_a_page_that_fails_is_reported_last_and_the_others_are_made(course):
    notebook = course.folder("s03", "autograded") / "hw.ipynb"
    notebook.chmod(0o644)
    notebook.write_text(notebook.read_text().replace("By s03.", "![](attachment:gone.png)"))
    run = course.nbgrader("generate_feedback", status=1)
    assert "missing attachment: gone.png" in run.stderr
    assert str(notebook.parent) in run.stderr.splitlines()[-2]
    assert not course.folder("s03", "feedback").exists()
    assert len(pages(course)) == len(STUDENTS) - 1


def stuck_at(course, student):
    """Start the command. Return it, and the id of the process that waits for this notebook."""
    notebook = course.folder(student, "autograded") / "hw.ipynb"
    notebook.unlink()
    os.mkfifo(notebook)
    (notebook.parent / "data.txt").write_text("This is copied before the page is made.")
    command = ["nbgrader", "generate_feedback", course.assignment, LOG_OF_PROCESSES]
    process = subprocess.Popen(
        command, cwd=course.root, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    line = next(line for line in process.stderr if f"Converting notebook {notebook}" in line)
    return process, int(line.split()[0])


def test_ctrl_c_ends_every_process_and_leaves_no_folder_without_its_page(course):
    process, _ = stuck_at(course, "s03")
    os.killpg(process.pid, signal.SIGINT)
    _, log = process.communicate(timeout=30)  # which ends only when no process has the log open
    assert process.returncode != 0
    assert "Feedback was interrupted" in log and "Traceback" not in log
    assert not course.folder("s03", "feedback").exists()
    assert all((folder / "hw.html").is_file() for folder in course.root.glob("feedback/*/ps"))


@pytest.mark.slow
def test_when_a_process_is_killed_the_students_that_it_left_are_named(course):
    process, worker = stuck_at(course, "s17")
    os.kill(worker, signal.SIGKILL)
    _, log = process.communicate(timeout=30)
    assert process.returncode == 1
    assert "--force" in log
    named = [each for each in STUDENTS if f"made from {course.folder(each, 'autograded')}" in log]
    assert named == sorted({*STUDENTS} - pages(course).keys()) == ["s17", "s19"]
