"""Grading every submission that `nbgrader autograde` was asked for."""

import logging
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import Timeout
from nbgrader.api import Gradebook
from sqlalchemy.exc import OperationalError
from tqdm import tqdm

from labproof.autograde.gradebook import Writer
from labproof.autograde.homework import Homework
from labproof.autograde.hook import submission_folders
from labproof.autograde.kernels.imports import written_imports
from labproof.autograde.kernels.pool import Pool
from labproof.autograde.options import LabProof
from labproof.autograde.pipeline import Pipeline
from labproof.autograde.runner import Runner, plan_runner, plan_sandbox
from labproof.autograde.submission import Submission
from labproof.autograde.trial import Trial, code_of
from labproof.autograde.twins import mark_twins
from labproof.course.layout import Layout
from labproof.course.records import Record, Records, State
from labproof.errors import LabproofError
from labproof.labs import find_lab
from labproof.labs.shared.machine import usable_cores


def grade_batch(converter: Any, exporter: Any) -> None:
    coursedir, log = converter.coursedir, converter.log
    layout = Layout.of(
        coursedir.root, {name: getattr(coursedir, name) for name in coursedir.trait_names()}
    )
    students = defaultdict(list)
    for folder in submission_folders(coursedir):
        student, assignment = layout.owner_of(Path(folder))
        if student not in coursedir.student_id_exclude.split(","):
            students[assignment].append(student)

    counts: Counter[str] = Counter()
    try:
        with _only_grader(layout, log), Gradebook(coursedir.db_url, coursedir.course_id) as book:
            for assignment in students:
                batch = _Batch(converter, Pipeline(converter, exporter), layout, book, assignment)
                batch.grade(students[assignment])
                counts.update(batch.counts)
    except OperationalError as error:
        raise LabproofError(
            f"The gradebook could not be used ({error.orig}). If nbgrader was upgraded, back it "
            "up and run `nbgrader db upgrade`. Then grade again: finished work is kept."
        ) from error
    summary = ", ".join(
        f"{counts[word]} {word}" for word in ("graded", "repaired", "failed", "to review")
    )
    skipped = f"; {counts['skipped']} already graded (see --force)" * bool(counts["skipped"])
    log.info("Summary: %s%s", summary, skipped)
    if counts["failed"]:
        raise LabproofError(
            f"{counts['failed']} could not be graded and have no score. `labproof export` lists "
            "the causes; the next run tries them again."
        )


class _Batch:
    """One assignment. Threads only wait for notebooks; all else happens in the caller's."""

    def __init__(
        self, converter: Any, pipeline: Pipeline, layout: Layout, book: Gradebook, name: str
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._converter, self._pipeline, self._log = converter, pipeline, converter.log
        self._options = LabProof(parent=converter)
        self._writer = Writer(book, name, pipeline.late_penalties, converter.create_student)
        self._homework = Homework.load(self._writer.assignment, converter, layout, self._options)
        self._records = Records(layout, name)
        self._waiting: set[str] = set()

    def grade(self, students: list[str]) -> None:
        scored = self._writer.scored_students()
        due = [student for student in students if self._is_due(student, student in scored)]
        self.counts["skipped"] = len(students) - len(due)
        if due:
            self._grade_due(due)
        for student, waits in mark_twins(self._homework, self._records, self._writer).items():
            (self._waiting.add if waits else self._waiting.discard)(student)
        self.counts["to review"] = len(self._waiting)

    def _grade_due(self, due: list[str]) -> None:
        # From here on a kill leaves these unfinished, so the next run takes them up.
        for student in due:
            self._records.reset(student)
        jobs = self._options.jobs or usable_cores()
        with ExitStack() as stack:
            folder = Path(
                stack.enter_context(
                    tempfile.TemporaryDirectory(prefix="labproof-", ignore_cleanup_errors=True)
                )
            ).resolve()
            threads = stack.enter_context(ThreadPoolExecutor(jobs))
            runners = self._runners(folder, stack) if self._pipeline.execute.enabled else {}
            self._bar = stack.enter_context(
                tqdm(
                    total=len(due),
                    desc=self._homework.name,
                    unit="student",
                    mininterval=0.1 if sys.stderr.isatty() else 10,
                )
            )
            running: dict[Future[None], Submission] = {}
            for number, student in enumerate(due):
                submission = Submission(
                    self._homework, self._pipeline, student, folder / str(number)
                )
                with self._failing_alone(submission):
                    self._hook(self._converter.run_pre_convert_hook, submission)
                    submission.prepare()
                    running[threads.submit(submission.run, runners)] = submission
                self._finish_until(running, 2 * jobs)
            self._finish_until(running, 0)

    def _is_due(self, student: str, scored: bool) -> bool:
        homework, record = self._homework, self._records.read(student)
        layout = homework.layout
        folder = layout.folder("autograded", student, homework.name)
        if self._converter.force or not folder.is_dir():
            return True
        if record.state is not State.GRADED if record else not scored:
            return True
        handed_in = layout.folder("submitted", student, homework.name)
        for name in (f"{template.name}.ipynb" for template in homework.wanted):
            if (handed_in / name).exists() and not (folder / name).exists():
                return True
        return layout.resubmitted(student, homework.name)

    def _runners(self, folder: Path, stack: ExitStack) -> dict[str, Runner]:
        homework, execute = self._homework, self._pipeline.execute
        pool = stack.enter_context(closing(Pool(folder, self._options.environment)))
        for template in homework.wanted:
            for cell in template.proof_cells:
                if model := find_lab(cell.proof_lab).model:
                    model.fetch()  # the sandbox has no network
        sandbox = plan_sandbox(self._options, homework.layout)
        runners = {t.name: plan_runner(pool, sandbox, t, execute) for t in homework.wanted}
        forked = [t for t in homework.wanted if runners[t.name].kernel.forked]
        pool.preload([each for t in forked for each in written_imports(code_of(t))])
        trial = Trial(homework, execute, folder)
        for template in homework.wanted:
            if template.source and self._options.check_source:
                runners[template.name] = trial.adjusted(runners[template.name], template)
        return runners

    def _finish_until(self, running: dict[Future[None], Submission], left: int) -> None:
        while len(running) > left:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                submission = running.pop(future)
                with self._failing_alone(submission):
                    future.result()
                    self._finish(submission)

    def _finish(self, submission: Submission) -> None:
        student = submission.student
        earlier = self._records.read(student)
        results = submission.score(earlier.fingerprint if earlier else "")
        waiting = self._writer.save(student, submission.timestamp, results)
        submission.publish()
        with _quiet(self._log):
            self._converter.set_permissions(self._homework.name, student)
        record = Record(
            State.GRADED, tuple(submission.notes), submission.verdicts, submission.fingerprint
        )
        self._records.write(student, record)
        self._hook(self._converter.run_post_convert_hook, submission)
        for note in submission.notes:
            self._report(logging.WARNING, student, note)
        self.counts["graded"] += 1
        self.counts["repaired"] += bool(submission.notes)
        if waiting:
            self._waiting.add(student)
        self._done(submission)

    @contextmanager
    def _failing_alone(self, submission: Submission) -> Iterator[None]:
        """Whatever goes wrong with one submission is its own error, and no one else's."""
        try:
            yield
        except OperationalError:
            raise
        except Exception as error:
            self._log.debug("While grading %s", submission.student, exc_info=True)
            cause = str(error)
            if not isinstance(error, LabproofError):
                first_line = cause.partition("\n")[0][:300]
                cause = f"{type(error).__name__}: {first_line}. Run with --debug for the traceback."
            self._records.reset(submission.student, State.ERROR, (cause,))
            self._writer.mark_failed(submission.student)
            submission.withdraw()
            self._report(logging.ERROR, submission.student, cause)
            self.counts["failed"] += 1
            self._done(submission)

    def _done(self, submission: Submission) -> None:
        shutil.rmtree(submission.stage, ignore_errors=True)
        self._bar.update()

    def _hook(self, run: Callable[[], None], submission: Submission) -> None:
        self._converter.notebooks = sorted(map(str, submission.submitted.glob("*.ipynb")))
        run()

    def _report(self, level: int, student: str, message: str) -> None:
        with (
            tqdm.external_write_mode(file=sys.stderr, nolock=True)
            if sys.stderr.isatty()
            else ExitStack()
        ):
            self._log.log(level, "%s: %s", student, message)


@contextmanager
def _only_grader(layout: Layout, log: logging.Logger) -> Iterator[None]:
    lock = layout.lock()
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.warning("Another grader is running in this course. Waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _quiet(log: logging.Logger) -> Iterator[None]:
    def important(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO

    log.addFilter(important)
    try:
        yield
    finally:
        log.removeFilter(important)
