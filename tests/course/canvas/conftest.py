"""A course whose homework is in the loopback Canvas. The graded one is made once, and copied."""

import json
import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from labproof.course.canvas import transport
from labproof.system.tokens import CANVAS_TOKEN_VARIABLE
from support import term_course
from support.canvas_server import ASSIGNMENT_ID, TOKEN, Canvas, running_canvas
from support.commands import labproof
from support.courses import Course, answer, check

DUE = datetime(2027, 2, 5, 17)
_SETTINGS = "c.LabProof.isolation = 'off'\nc.LabProof.check_source = False"


@dataclass
class Class:
    """The course in this folder, and its Canvas."""

    course: Course
    canvas: Canvas

    def write_course_file(self, due=DUE, more=""):
        due_line = f"due = {due}" if due else ""
        (self.course.root / "labproof.toml").write_text(
            f'timezone = "UTC"\nlate.per_day = 0.1\n{self.canvas.course_file()}'
            f"[homework.ps]\ncanvas = {ASSIGNMENT_ID}\n{due_line}\n{more}\n"
        )

    def time(self, hours):
        return DUE + timedelta(hours=hours)

    def hand_in(self, student, number=42, hours=-1):
        """Hand in so long after the due date. 42 earns 10 points, and any other number 6."""
        notebook = json.dumps(self.course.handout(code=f"number = {number}"))
        self.canvas.hand_in(student, {"hw.ipynb": notebook}, self.time(hours))

    def run(self, command, *arguments, status=0):
        result = labproof(command, "ps", *arguments)
        assert result.exit_code == status, result.output
        assert TOKEN not in result.output
        return result.output

    def autograde(self):
        term_course.autograde(self.course)

    def scores(self):
        return {student: row.score for student, row in self.course.standings().items()}

    def files(self):
        paths = [path for path in self.course.root.rglob("*") if path.is_file()]
        return {str(path.relative_to(self.course.root)): path.read_bytes() for path in paths}


@pytest.fixture(scope="session")
def server():
    with running_canvas() as canvas:
        yield canvas


@pytest.fixture(scope="session")
def empty_course(tmp_path_factory):
    cells = [
        answer("code", "number = 42"),
        check("given", "assert number", 6),
        check("right", "assert number == 42", 4),
    ]
    return Course.make(tmp_path_factory.mktemp("empty"), cells, files={term_course.DATA_FILE: ""})


@pytest.fixture(scope="session")
def graded_course(tmp_path_factory, empty_course, server):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("graded"))
        patch.setenv(CANVAS_TOKEN_VARIABLE, TOKEN)
        here = _hand_in_as_usual(_copy_here(empty_course, server))
        here.run("pull")
        here.autograde()
        here.run("push", "--dry-run")  # which makes the pages
    return here.course


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Set the token, and list the pauses before a retry in place of making them."""
    made = []
    monkeypatch.setenv(CANVAS_TOKEN_VARIABLE, TOKEN)
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=made.append))
    return made


@pytest.fixture
def fresh(empty_course, server):
    return _copy_here(empty_course, server)


@pytest.fixture
def graded(graded_course, server):
    """Ann has 10, Bo has 6 less a tenth for being late, and Cy has handed in nothing."""
    return _hand_in_as_usual(_copy_here(graded_course, server))


def _copy_here(course, server):
    here = Class(Course(shutil.copytree(course.root, Path.cwd(), dirs_exist_ok=True)), server)
    here.course.configure(_SETTINGS)
    server.reset(["ann", "bo", "cy"], due=DUE)
    server.page_size = 2
    here.write_course_file()
    return here


def _hand_in_as_usual(here):
    here.hand_in("ann")
    here.hand_in("bo", number=7, hours=3)
    return here
