"""A small real course in which a term can be played quickly, all in this process.

Each different notebook runs once in a real kernel, and its outputs are remembered. All else is the
product's own code, on real files and a real gradebook.
"""

import itertools
import json
import os
import shutil
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from pathlib import Path
from threading import Lock
from unittest.mock import patch

import nbformat
from nbgrader.converters import Autograde, GenerateFeedback, NbGraderException
from sqlalchemy.orm import Session
from traitlets.config import Config

from labproof.autograde.grading import trial
from labproof.autograde.kernels.messages import RunResult
from labproof.autograde.kernels.pool import Pool
from labproof.autograde.plugin.feedback import FeedbackExporter
from labproof.autograde.watch import attempts, exchange_inbox
from labproof.autograde.watch.inbox import Offer
from labproof.course.records import Records
from labproof.course.steps import nbgrader_step
from labproof.system.tokens import CANVAS_TOKEN_VARIABLE
from support import groq_logs
from support.canvas_server import ASSIGNMENT_ID, TOKEN
from support.commands import labproof
from support.courses import Course, answer, cell_named, check, essay
from support.term_model import ESSAY_POINTS, PROOF_POINTS
from support.watching import exchange_settings, watching

STUDENTS = ("ann", "bo", "cy")
PROOF = "labproof-minilm"
DATA_FILE = "wanted.txt"
RIGHT = {"test": 42, "essay": "Because.", "proof": 2003.81}
_FIRST_HOUR = datetime(2027, 1, 1)
_TEST = f"assert number == int(open('{DATA_FILE}').read()) + {{adds}}"


def time_at(hour):
    return _FIRST_HOUR + timedelta(hours=hour)


def make_course(root):
    cells = [
        answer("code", f"number = int(open('{DATA_FILE}').read())"),
        check("test", _TEST.format(adds=0), 4),
        essay("essay", ESSAY_POINTS),
    ]
    course = Course.make(root, cells, files={DATA_FILE: "42"}, lab=[essay(PROOF, PROOF_POINTS)])
    for student in STUDENTS:
        course.sql("INSERT INTO student (id) VALUES (?)", student)
    return course


def copy_course(course, root):
    copy = Course(shutil.copytree(course.root, root))
    write_config(copy, sealed=False)
    return copy


def write_config(course, sealed):
    """The trial takes time at every step, so it runs only when sealing needs it."""
    setting = "c.LabProof.sealed = True" if sealed else "c.LabProof.check_source = False"
    course.configure(f"{exchange_settings(course.root)}c.LabProof.isolation = 'off'\n{setting}")


def tag_the_test(course, tags):
    path = course.root / "source/ps/hw.ipynb"
    notebook = nbformat.read(path, as_version=4)
    cell_named(notebook, "test").metadata.tags = tags
    nbformat.write(notebook, path)


def write_private(course, name, text):
    folder = course.root / "source/ps/private"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(text)


def write_course_file(course, term, canvas=None, attempts_per_day=100):
    rows = "".join(f"the group,{student}\n" for student in term.group)
    (course.root / "groups.csv").write_text(f"group,student\n{rows}")
    (course.root / "labproof.toml").write_text(f"""
timezone = "UTC"
homework.ps.due = {time_at(term.due_hour)}
homework.ps.canvas = {ASSIGNMENT_ID}
homework.ps.attempts_per_day = {attempts_per_day}
{'homework.ps.groups = "groups.csv"' if term.group else ""}
late.per_day = {term.per_day}
credit.evidenced = {term.evidenced}
{canvas.course_file() if canvas else ""}
""")


def write_test(course, adds, points):
    path = course.root / "source/ps/hw.ipynb"
    notebook = nbformat.read(path, as_version=4)
    cell_named(notebook, "test").source = _TEST.format(adds=adds)
    cell_named(notebook, "test").metadata.nbgrader.points = points
    nbformat.write(notebook, path)


def files_of(course, answers):
    """Return the text of each file in a submission with these answers, by name."""
    written = {"essay": answers["essay"]} if answers["essay"] else {}
    homework = json.dumps(course.handout(code=f"number = {answers['test']}", **written))
    return {
        "hw.ipynb": homework[:100] if answers["test"] == "damaged" else homework,
        "lab.ipynb": json.dumps(course.handout("lab")),
        "run.log": groq_logs.run(answers["proof"]) if answers["proof"] else "",
    }


def hand_in(course, student, hour=1, **changes):
    for name, text in files_of(course, RIGHT | changes).items():
        course.submit(student, text, name)
    course.submit(student, f"{time_at(hour)} UTC", "timestamp.txt")


def standing(course, student="ann"):
    row = course.standings()[student]
    return row.status, row.score


def reasons(course, student="ann"):
    return " ".join(course.standings()[student].reasons)


def feedback(course, student, notebook="hw"):
    nbgrader_step(GenerateFeedback, course.root, "ps")
    return (course.folder(student, "feedback") / f"{notebook}.html").read_text()


def shown_in_formgrader(course, student):
    """Return the code's number and the essay in `autograded/`, or None if nothing is there."""
    if not (course.folder(student, "autograded") / "hw.ipynb").is_file():
        return None
    notebook = course.autograded(student)
    written = cell_named(notebook, "essay").source
    number = cell_named(notebook, "code").source.removeprefix("number = ")
    return {
        "test": int(number) if number.isdigit() else number,
        "essay": "" if written == "YOUR ANSWER HERE" else written,
    }


def autograde(course, force=False, student="*", notebook="*"):
    config = Config()
    config.BaseConverter.force = force
    config.CourseDirectory.update(student_id=student, notebook_id=notebook)
    # It raises if a notebook is damaged, or if there is nothing to grade.
    with remembered_kernels(), suppress(NbGraderException):
        nbgrader_step(Autograde, course.root, course.assignment, config)


def watch(course, now):
    """Watch the exchange until nothing is left to do."""
    (course.root / "exchange/chips/outbound/ps").mkdir(parents=True, exist_ok=True)
    with (
        remembered_kernels(),
        patch.object(attempts, "utc_now", lambda: now),
        # The disk's clock is not the term's, so each folder counts as made at that moment.
        patch.object(
            exchange_inbox, "Offer", lambda who, time, _, taken: Offer(who, time, now, taken)
        ),
        watching(course) as watcher,
    ):
        watcher.settle()


def run_with_canvas(course, command, may_fail=False):
    """Run `pull` or `push`. A feedback page is only its grade's stamp, which is quick to make."""

    def without_rendering(exporter, notebook, resources, **_):
        return "", resources | {"output_extension": ".html"}

    with (
        chdir(course.root),
        patch.dict(os.environ, {CANVAS_TOKEN_VARIABLE: TOKEN}),
        patch.object(FeedbackExporter, "from_notebook_node", without_rendering),
    ):
        result = labproof(command, course.assignment)
    assert may_fail or result.exit_code == 0, result.output


@contextmanager
def remembered_kernels():
    with (
        patch.object(trial, "Pool", _RememberingPool),
        patch.object(trial._Trial, "_stock_outcome", _remembered_stock_outcome),
    ):
        yield


class _Killed(BaseException):
    """Nothing in the grader catches this, or writes anything on its way out."""


@contextmanager
def killed_at(moment):
    """End the grader just before its write of this number, if it makes so many."""
    moments = itertools.count()

    def dying(real):
        def write(*arguments, **named):
            if next(moments) == moment:
                raise _Killed
            return real(*arguments, **named)

        return write

    with suppress(_Killed), ExitStack() as stack:
        for owner, name in ((Records, "write"), (Session, "commit"), (shutil, "move")):
            stack.enter_context(patch.object(owner, name, dying(getattr(owner, name))))
        yield


_results = {}
_stock_outcomes = {}
_stock_outcome = trial._Trial._stock_outcome


def _remembered_stock_outcome(self):
    key = repr(self.template.cells)
    if key not in _stock_outcomes:
        _stock_outcomes[key] = _stock_outcome(self)
    return _stock_outcomes[key]


class _RememberingPool(Pool):
    """Starts its nursery only for a notebook that it has not seen."""

    is_alive = True

    def __init__(self, *arguments):
        self._arguments = arguments
        self._starting = Lock()
        self._is_started = False

    def preload(self, imports):
        pass

    def interrupt(self, folder):
        pass

    def run(self, job, notebook, plan=None):
        code = [cell.source if cell.cell_type == "code" else None for cell in notebook.cells]
        key = (
            *code,
            Path(job.folder, DATA_FILE).read_text(),
            plan and repr(replace(plan, seed="")),
        )
        if key not in _results:
            with self._starting:
                if not self._is_started:
                    super().__init__(*self._arguments)
                    self._is_started = True
            result = super().run(job, notebook, plan)
            if result.failure:  # as when the grader was killed under it
                return result
            _results[key] = json.dumps(asdict(result))
        return RunResult(**json.loads(_results[key]))

    def close(self):
        if self._is_started:
            super().close()
