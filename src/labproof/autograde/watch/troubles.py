"""Reporting what goes wrong without ending the watching, and without saying it at every step."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from labproof.errors import LabproofError

_SECONDS_BEFORE_A_WARNING_IS_REPEATED = 3600


class Troubles:
    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._warned_at: dict[str, float] = {}

    def warn(self, message: str) -> None:
        now, last = time.monotonic(), self._warned_at.get(message)
        if last is None or now - last > _SECONDS_BEFORE_A_WARNING_IS_REPEATED:
            self._warned_at[message] = now
            self._log.warning("%s", message)

    def report(self, about: str, error: Exception) -> None:
        cause = str(error) if isinstance(error, LabproofError | OSError) else repr(error)
        self._log.debug("About %s", about, exc_info=True)
        self.warn(f"{about}: {cause} (Nothing is lost, and it is tried again.)")

    @contextmanager
    def of_student(self, homework: str, student: str) -> Iterator[None]:
        """Whatever goes wrong with one student's work holds up nobody else's."""
        try:
            yield
        except Exception as error:
            self.report(f"{homework}, {student}", error)
