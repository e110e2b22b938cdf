"""What the instructor sees while a class is graded."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from tqdm import tqdm

from labproof.course.grades.grade import Status, grade_of, rests_on_unknown_time
from labproof.course.grades.scores import scores_of
from labproof.course.grades.snapshot import Snapshot


class Progress:
    def __init__(self, log: logging.Logger) -> None:
        self.graded = 0
        self.repaired = 0
        self.failed = 0
        self.last_failure = ""
        self.skipped = 0
        self.to_review = 0
        self._log = log
        self._bar: tqdm | None = None
        self._on_terminal = sys.stderr.isatty()

    @contextmanager
    def bar(self, assignment: str, total: int) -> Iterator[None]:
        interval = 0.1 if self._on_terminal else 10
        # nbgrader would log a line about permissions for every student.
        self._log.addFilter(not_about_permissions)
        try:
            with tqdm(total=total, desc=assignment, unit="student", mininterval=interval) as bar:
                self._bar = bar
                yield
        finally:
            self._log.removeFilter(not_about_permissions)

    def succeed(self, student: str, notes: Sequence[str]) -> None:
        self.graded += 1
        if notes:
            self.repaired += 1
        self._advance(logging.WARNING, student, notes)

    def fail(self, student: str, cause: str) -> None:
        self.failed += 1
        self.last_failure = f"{student}: {cause}"
        self._advance(logging.ERROR, student, [cause])

    def compare(self, before: Snapshot, after: Snapshot) -> None:
        """Count those who wait for a person, and list each student whose score has changed."""
        changes = []
        for student in after.submissions.names:
            status = grade_of(after, student).status
            if status is Status.REVIEW and after.needs_a_grade(student):
                self.to_review += 1
            earlier = _stored_score(before, student)
            now = "no score" if status is Status.ERROR else _stored_score(after, student)
            was_error = status is Status.ERROR and grade_of(before, student).status is Status.ERROR
            if earlier and earlier != now and not was_error:
                changes.append(f"  {student}: {earlier} -> {now}")
        if changes:
            self._log.info("Scores that changed in %s:\n%s", after.rows.name, "\n".join(changes))

    def summary(self) -> str:
        skipped = f"; {self.skipped} already graded (see --force)" if self.skipped else ""
        return (
            f"Summary: {self.graded} graded, {self.repaired} repaired, {self.failed} failed, "
            f"{self.to_review} to review{skipped}"
        )

    def _advance(self, level: int, student: str, messages: Sequence[str]) -> None:
        for message in messages:
            with tqdm.external_write_mode(sys.stderr) if self._on_terminal else nullcontext():
                self._log.log(level, "%s: %s", student, message)
        if self._bar is not None:
            self._bar.update()


def not_about_permissions(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith("Setting destination file permissions")


def _stored_score(snapshot: Snapshot, student: str) -> str:
    """Say what the student's stored results are worth, current or not; "" if there are none."""
    if not snapshot.submission(student).has_score and not snapshot.record(student).results:
        return ""
    notebooks = scores_of(snapshot, student)
    points = f"{sum(notebook.score for notebook in notebooks.values()):g}"
    cells = [cell for notebook in notebooks.values() for cell in notebook.cells.values()]
    waits = any(cell.score is None for cell in cells)
    if waits or rests_on_unknown_time(snapshot, student, notebooks):
        return f"{points} so far, in review"
    return points
