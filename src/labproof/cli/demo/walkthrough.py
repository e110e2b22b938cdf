"""`labproof demo`: the whole path, with real labs, the real exchange and the real grader."""

import itertools
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import chdir
from pathlib import Path

from nbgrader.converters import GenerateFeedback
from nbgrader.exchange import default as exchange
from rich.console import Console
from rich.table import Table
from rich.text import Text
from tqdm import tqdm
from traitlets.config import Config

from labproof.cli.demo.sample_class import KINDS, Member, do_homework, sample_class
from labproof.course.create import create_course
from labproof.course.grades import standings
from labproof.course.layout import Layout
from labproof.course.roster import Student
from labproof.course.steps import nbgrader_step
from labproof.errors import LabproofError
from labproof.labs.minilm import MODEL
from labproof.sites.notebooks import find_notebook
from labproof.sites.results import PROOF_FILE
from labproof.sites.runner import run_lab
from labproof.system.machine import usable_cores

_HOMEWORK = "minilm"
_NOTEBOOK = "minilm-homework"


def run_demo(folder: Path | None, size: int) -> None:
    course = (folder or _unused_folder()).absolute()
    members = sample_class(size)
    MODEL.fetch()
    print(f"1/5 Making a course in {course} and releasing {_HOMEWORK}", flush=True)
    create_course(course, [Student(member.id) for member in members], _HOMEWORK)
    nbgrader_step(exchange.ExchangeReleaseAssignment, course, _HOMEWORK)

    print(f"2/5 Running the lab under papermill for {size} students", flush=True)
    proofs = _run_labs(course, members)

    print("3/5 Fetching, submitting and collecting through nbgrader's exchange", flush=True)
    for number, member in enumerate(members):
        if member.kind != "absent":
            proof = member.proof_to_hand_in(proofs[member], proofs[members[0]])
            _hand_in(course, member, proof, paste=number % 2 == 1)
    # One login plays every student, so the files' owner says nothing.
    anyone = Config({"ExchangeCollect": {"check_owner": False}})
    nbgrader_step(exchange.ExchangeCollect, course, _HOMEWORK, anyone)

    print(f"4/5 nbgrader autograde {_HOMEWORK}", flush=True)
    grader = subprocess.run([sys.executable, "-m", "nbgrader", "autograde", _HOMEWORK], cwd=course)
    if grader.returncode:
        raise LabproofError("nbgrader autograde failed: see above, and run `labproof doctor`.")

    print("5/5 Writing feedback", flush=True)
    nbgrader_step(GenerateFeedback, course, _HOMEWORK)
    nbgrader_step(exchange.ExchangeReleaseFeedback, course, _HOMEWORK)
    _print_grades(course, members)
    print(f"Feedback: {course / 'feedback' / 'STUDENT' / _HOMEWORK / _NOTEBOOK}.html")
    print(f"Each student's lab and homework: {course / 'students'}")


def _unused_folder() -> Path:
    names = (f"labproof-demo{f'-{n}' if n > 1 else ''}" for n in itertools.count(1))
    return next(path for path in map(Path, names) if not path.exists())


def _run_labs(course: Path, members: list[Member]) -> dict[Member, str]:
    # Forking spares each run papermill's imports, where it is safe.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(min(usable_cores(), len(members), 8), context) as pool:
        runs = {pool.submit(_run_lab, course, member): member for member in members}
        finished = tqdm(as_completed(runs), total=len(runs), unit="student")
        return {runs[run]: run.result() for run in finished}


def _run_lab(course: Path, member: Member) -> str:
    home = course / "students" / member.id
    home.mkdir(parents=True)
    os.environ["OMP_NUM_THREADS"] = "1"  # each core has a student of its own
    with chdir(home):
        run = run_lab(find_notebook("minilm"), member.parameters, home / "lab", False)
    if run.failure:
        raise LabproofError(f"{run.failure} See {run.notebook}.")
    return run.proof


def _hand_in(course: Path, member: Member, proof: str, paste: bool) -> None:
    home = course / "students" / member.id
    as_student = Config()
    as_student.CourseDirectory.student_id = member.id
    as_student.Exchange.update(assignment_dir=str(home), cache=str(home / ".nbgrader_cache"))
    nbgrader_step(exchange.ExchangeFetchAssignment, course, _HOMEWORK, as_student)
    place = Path(_HOMEWORK, f"{_NOTEBOOK}.ipynb")
    do_homework(home / place, course / "source" / place, proof if paste else "See proof.txt.")
    if not paste:
        (home / _HOMEWORK / PROOF_FILE).write_text(proof + "\n", encoding="utf-8")
    nbgrader_step(exchange.ExchangeSubmit, course, _HOMEWORK, as_student)


def _print_grades(course: Path, members: list[Member]) -> None:
    rows = {
        row.student: row for row in standings(Layout.find(course)) if row.assignment == _HOMEWORK
    }
    table = Table("student", "what they did", "score", "verdict", "reason", show_lines=True)
    for member in members:
        row = rows[member.id]
        score = "-" if row.score is None else f"{row.score:g}/{row.max_score:g}"
        reason = " ".join(line for line in row.reasons if not line.startswith(("Expected", "Next")))
        table.add_row(member.id, KINDS[member.kind], score, row.verdict or row.status, Text(reason))
    Console().print(table)
