"""`labproof demo`: the whole path, with real labs, the real exchange and the real grader."""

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

from labproof.cli.demo.sample_class import Behaviour, SampleStudent, do_homework, sample_class
from labproof.course.create import create_course
from labproof.course.grades import standings
from labproof.course.grades.grade import Grade, grade_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.roster import Student
from labproof.course.steps import nbgrader_step
from labproof.errors import LabproofError
from labproof.labs.minilm import MODEL
from labproof.proof.masking import mask
from labproof.sites.notebooks import find_notebook
from labproof.sites.results import PROOF_FILE
from labproof.sites.runner import run_lab
from labproof.system.machine import usable_cores
from labproof.system.platforms import require_unix

_HOMEWORK = "minilm"
_NOTEBOOK = "minilm-homework"
_MOST_LABS_AT_ONCE = 8


def run_demo(folder: Path | None, size: int) -> None:
    """Make a course in `folder`, take `size` students through it, and print their grades."""
    require_unix("The demo grades a class, which")
    course = (folder or _unused_folder()).absolute()
    students = sample_class(size)
    MODEL.fetch()
    print(f"1/5 Making a course in {course} and releasing {_HOMEWORK}", flush=True)
    create_course(course, [Student(student.id) for student in students], only=_HOMEWORK)
    nbgrader_step(exchange.ExchangeReleaseAssignment, course, _HOMEWORK)

    at_work = [student for student in students if student.runs_the_lab]
    print(f"2/5 Running the lab under papermill for {len(at_work)} of {size} students", flush=True)
    for student in students:
        (course / "students" / student.id).mkdir(parents=True)
    proofs = _run_labs(course, at_work)

    print("3/5 Fetching, submitting and collecting through nbgrader's exchange", flush=True)
    for number, student in enumerate(students):
        if student.behaviour is not Behaviour.ABSENT:
            proof = student.proof_to_hand_in(proofs.get(student, ""), proofs[students[0]])
            _hand_in(course, student, proof, paste=number % 2 == 1)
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
    _print_grades(course, students)
    print("The sample students leave the written question blank, so none earns its points.")
    print(f"Feedback: {course / 'feedback' / 'STUDENT' / _HOMEWORK / _NOTEBOOK}.html")
    print(f"Each student's lab and homework: {course / 'students'}")


def _unused_folder() -> Path:
    folder = Path("labproof-demo")
    number = 1
    while folder.exists():
        number += 1
        folder = Path(f"labproof-demo-{number}")
    return folder


def _run_labs(course: Path, students: list[SampleStudent]) -> dict[SampleStudent, str]:
    """Run the lab for each student, and return the proofs that it printed."""
    # Forking spares each run papermill's imports, where it is safe.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    workers = min(usable_cores(), len(students), _MOST_LABS_AT_ONCE)
    with ProcessPoolExecutor(workers, context) as pool:
        runs = {pool.submit(_run_lab, course, student): student for student in students}
        finished = tqdm(as_completed(runs), total=len(runs), unit="student")
        return {runs[run]: run.result() for run in finished}


def _run_lab(course: Path, student: SampleStudent) -> str:
    home = course / "students" / student.id
    os.environ["OMP_NUM_THREADS"] = "1"  # each core has a student of its own
    with chdir(home):
        run = run_lab(find_notebook("minilm"), student.parameters, home / "lab", progress=False)
    if run.failure:
        raise LabproofError(f"{run.failure} See {run.notebook}.")
    return run.proof


def _hand_in(course: Path, student: SampleStudent, proof: str, paste: bool) -> None:
    """Fetch, answer and submit the homework, with the proof pasted in it or in a file."""
    home = course / "students" / student.id
    as_student = Config()
    as_student.CourseDirectory.student_id = student.id
    as_student.Exchange.update(assignment_dir=str(home), cache=str(home / ".nbgrader_cache"))
    nbgrader_step(exchange.ExchangeFetchAssignment, course, _HOMEWORK, as_student)
    place = Path(_HOMEWORK, f"{_NOTEBOOK}.ipynb")
    do_homework(home / place, course / "source" / place, proof if paste else "See proof.txt.")
    if not paste:
        (home / _HOMEWORK / PROOF_FILE).write_text(proof + "\n", encoding="utf-8")
    nbgrader_step(exchange.ExchangeSubmit, course, _HOMEWORK, as_student)


def _print_grades(course: Path, students: list[SampleStudent]) -> None:
    layout = Layout.find(course)
    rows = {row.student: row for row in standings(layout) if row.assignment == _HOMEWORK}
    snapshot = Snapshot.read(layout, _HOMEWORK)
    table = Table("student", "what they did", "score", "verdict", "reason", show_lines=True)
    for student in students:
        row = rows[student.id]
        score = "-" if row.score is None else f"{row.score:g}/{row.max_score:g}"
        reason = Text(_short_reason(grade_of(snapshot, student.id)))
        table.add_row(student.id, student.behaviour, score, row.verdict or row.status, reason)
    Console().print(table)


def _short_reason(grade: Grade) -> str:
    """Return each verdict's summary and finding, or the export's reasons if there is no verdict."""
    sentences = []
    for proof in grade.proofs.values():
        verdict = proof.before_review
        place = f" in {verdict.source}" if verdict.source else ""
        sentences.append(mask(f"{verdict.summary} Found{place}: {verdict.found}."))
    return " ".join(sentences or grade.reasons)
