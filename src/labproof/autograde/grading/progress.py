"""What the instructor sees while a class is graded."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from tqdm import tqdm


class Progress:
    def __init__(self, log: logging.Logger) -> None:
        self.graded = 0
        self.repaired = 0
        self.failed = 0
        self.skipped = 0
        self.to_review: set[tuple[str, str]] = set()  # assignment and student
        self._log = log
        self._on_terminal = sys.stderr.isatty()

    @contextmanager
    def bar(self, assignment: str, total: int) -> Iterator[None]:
        interval = 0.1 if self._on_terminal else 10
        # nbgrader would log a line about permissions for every student.
        self._log.addFilter(_not_about_permissions)
        try:
            with tqdm(total=total, desc=assignment, unit="student", mininterval=interval) as bar:
                self._bar = bar
                yield
        finally:
            self._log.removeFilter(_not_about_permissions)

    def succeed(self, student: str, notes: Sequence[str]) -> None:
        self.graded += 1
        if notes:
            self.repaired += 1
        self._advance(logging.WARNING, student, notes)

    def fail(self, student: str, cause: str) -> None:
        self.failed += 1
        self._advance(logging.ERROR, student, [cause])

    def set_waiting(self, assignment: str, student: str, waits: bool) -> None:
        if waits:
            self.to_review.add((assignment, student))
        else:
            self.to_review.discard((assignment, student))

    def summary(self) -> str:
        skipped = f"; {self.skipped} already graded (see --force)" if self.skipped else ""
        return (
            f"Summary: {self.graded} graded, {self.repaired} repaired, {self.failed} failed, "
            f"{len(self.to_review)} to review{skipped}"
        )

    def _advance(self, level: int, student: str, messages: Sequence[str]) -> None:
        for message in messages:
            with tqdm.external_write_mode(sys.stderr) if self._on_terminal else nullcontext():
                self._log.log(level, "%s: %s", student, message)
        self._bar.update()


def _not_about_permissions(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith("Setting destination file permissions")
