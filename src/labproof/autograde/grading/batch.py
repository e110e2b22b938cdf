"""Grading every submission that `nbgrader autograde` was asked for."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import Timeout
from nbgrader.api import Gradebook
from sqlalchemy.exc import OperationalError

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.local import failing_alone, work_through
from labproof.autograde.grading.preprocessors import Pipeline
from labproof.autograde.grading.progress import Progress
from labproof.autograde.grading.selection import submission_folders
from labproof.autograde.grading.submission import Submission
from labproof.autograde.grading.twins import mark_twins
from labproof.course.gradebook import AssignmentGradebook
from labproof.course.layout import Layout
from labproof.course.records import GradingState, Record, Records
from labproof.errors import LabproofError
from labproof.settings import find_course


def grade_batch(converter: Any, exporter: Any) -> None:
    coursedir, log = converter.coursedir, converter.log
    layout = Layout.of_coursedir(coursedir)
    students = defaultdict(list)
    for folder in submission_folders(coursedir):
        student, assignment = layout.owner_of(Path(folder))
        if student not in coursedir.student_id_exclude.split(","):
            students[assignment].append(student)

    progress = Progress(log)
    try:
        with _only_grader(layout, log), Gradebook(coursedir.db_url, coursedir.course_id) as book:
            for assignment in students:
                batch = _Batch(converter, exporter, layout, book, assignment, progress)
                batch.grade(students[assignment])
    except OperationalError as error:
        raise LabproofError(
            f"The gradebook could not be used ({error.orig}). If nbgrader was upgraded, back it "
            "up and run `nbgrader db upgrade`. Then grade again: finished work is kept."
        ) from error
    log.info("%s", progress.summary())
    if progress.failed:
        raise LabproofError(
            f"{progress.failed} could not be graded and have no score. `labproof export` lists "
            "the causes; the next run tries them again."
        )


class _Batch:
    """One assignment. Wherever the notebooks run, only this writes grades."""

    def __init__(
        self,
        converter: Any,
        exporter: Any,
        layout: Layout,
        book: Gradebook,
        name: str,
        progress: Progress,
    ) -> None:
        self._converter, self._progress = converter, progress
        self._pipeline = Pipeline(converter, exporter)
        self._writer = AssignmentGradebook(
            book,
            name,
            find_course(layout.root),
            self._pipeline.late_penalties,
            converter.create_student,
        )
        self._homework = Homework.load(self._writer.assignment, converter, layout)
        self._records = Records(layout, name)

    def grade(self, students: list[str]) -> None:
        scored = self._writer.scored_students()
        due = [student for student in students if self._is_due(student, student in scored)]
        self._progress.skipped += len(students) - len(due)
        # From here on a kill leaves these unfinished, so the next run takes them up.
        for student in due:
            self._records.reset(student)
        if due:
            with self._progress.bar(self._homework.name, len(due)):
                self._grade_due(due)
        for student, waits in mark_twins(self._homework, self._records, self._writer).items():
            self._progress.set_waiting(self._homework.name, student, waits)

    def _is_due(self, student: str, scored: bool) -> bool:
        homework, record = self._homework, self._records.read(student)
        # With no record, stock nbgrader graded it, or was killed before it gave any score.
        finished = record.state is GradingState.GRADED if record else scored
        return (
            self._converter.force
            or not finished
            or not homework.layout.folder("autograded", student, homework.name).is_dir()
            or homework.lacks_result(student, homework.wanted)
            or homework.layout.resubmitted(student, homework.name)
        )

    def _grade_due(self, due: list[str]) -> None:
        homework, converter = self._homework, self._converter
        steps = (partial(self._hook, converter.run_pre_convert_hook), self._finish)
        if homework.options.site:
            from labproof.autograde.grading.array.dispatch import grade_as_array

            grade_as_array(converter, homework, self._pipeline, due, *steps)
            return
        with TemporaryDirectory(prefix="labproof-", ignore_cleanup_errors=True) as folder:
            work_through(homework, self._pipeline, due, Path(folder).resolve(), *steps)

    def _finish(self, submission: Submission) -> None:
        if not submission.failure:
            with failing_alone(submission, self._converter.log):
                self._save(submission)
        if submission.failure:
            self._records.reset(submission.student, GradingState.ERROR, (submission.failure,))
            self._writer.mark_failed(submission.student)
            submission.withdraw()
            self._progress.fail(submission.student, submission.failure)
        shutil.rmtree(submission.stage, ignore_errors=True)

    def _save(self, submission: Submission) -> None:
        homework, student = self._homework, submission.student
        earlier = (self._records.read(student) or Record(GradingState.PENDING)).fingerprint
        waits = self._writer.save(student, submission.timestamp, submission.grades_after(earlier))
        submission.publish()
        self._converter.set_permissions(homework.name, student)
        # After --notebook, the student's other notebooks may still be to do.
        state = (
            GradingState.PENDING
            if homework.lacks_result(student, homework.templates)
            else GradingState.GRADED
        )
        notes, fingerprint = tuple(submission.notes), submission.fingerprint or earlier
        self._records.write(student, Record(state, notes, submission.verdicts, fingerprint))
        self._hook(self._converter.run_post_convert_hook, submission)
        self._progress.set_waiting(homework.name, student, waits)
        self._progress.succeed(student, notes)

    def _hook(self, run: Callable[[], None], submission: Submission) -> None:
        self._converter.notebooks = sorted(map(str, submission.submitted.glob("*.ipynb")))
        run()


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
