"""Hearing what a test reports although an answer has muted stderr, logging or warnings.

The answer's settings stay in force, since they may be what the test checks. The instructor's own
settings are respected: what they mute is no report.
"""

from __future__ import annotations

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from .authors import BY_DESIGN, INSTRUCTOR, STUDENT, UNKNOWN, Authors
from .stderr import StderrRecord


class Muting:
    def __init__(self, authors: Authors, record: StderrRecord) -> None:
        self._authors = authors
        self._record = record
        self._instructors_stderr = sys.stderr
        self._students_stderr = sys.stderr
        self._instructors_threshold = _log_threshold()
        self._students_loggers: set[str] = set()
        self._diverted_loggers: set[str] = set()  # by the instructor, away from stderr
        self._students_filters: list[Any] = []

    @contextmanager
    def noting_changes(self, author: str) -> Iterator[None]:
        """Remember which settings a cell that is no test changes, and whose they are."""
        stderr = sys.stderr
        threshold = _log_threshold()
        loggers = _logger_settings()
        filters = list(warnings.filters)
        yield
        changed_loggers = {name for name, *_ in _logger_settings() - loggers}
        if author == INSTRUCTOR:
            self._diverted_loggers -= changed_loggers
            self._diverted_loggers.update(filter(self._is_diverted, changed_loggers))
            if sys.stderr is not stderr:
                self._instructors_stderr = sys.stderr
            if _log_threshold() != threshold:
                self._instructors_threshold = _log_threshold()
            return
        if sys.stderr is not stderr:
            self._students_stderr = sys.stderr
        self._students_loggers |= changed_loggers
        self._students_filters += [
            entry for entry in warnings.filters if entry[0] == "ignore" and entry not in filters
        ]

    def _is_diverted(self, name: str) -> bool:
        """Whether a logger has handlers, and none of them writes to the cell's stderr."""
        logger = logging.getLogger(name)
        streams = []
        for link in _up_to_root(logger):
            streams += [getattr(handler, "stream", None) for handler in link.handlers]
            if not link.propagate:
                break
        return bool(streams) and self._record.stream not in streams

    @contextmanager
    def listening_through(self) -> Iterator[None]:
        """Record, for the length of a test, what those settings keep off stderr."""
        with self._through_stderr(), self._through_logging(), self._through_warnings():
            yield

    @contextmanager
    def _through_stderr(self) -> Iterator[None]:
        found = sys.stderr
        if found is not self._record.stream and found is not self._instructors_stderr:
            # One that an earlier test left behind may be the instructor's or the answer's.
            is_students = found is self._students_stderr
            sys.stderr = _Tap(found, self._record, self._authors, is_students)
        watched = sys.stderr
        yield
        if sys.stderr is watched:
            sys.stderr = found
        elif sys.stderr is not self._record.stream:
            self._record.note_unwatched()

    @contextmanager
    def _through_logging(self) -> Iterator[None]:
        # Each of logging's calls asks this first, and it is off the stack when the entry is made.
        is_enabled_for = logging.Logger.isEnabledFor

        def isEnabledFor(logger: logging.Logger, level: int) -> bool:
            is_enabled = is_enabled_for(logger, level)
            if level >= logging.WARNING:
                self._note_log_call(logger, is_enabled, sys._getframe(1))
            return is_enabled

        logging.Logger.isEnabledFor = isEnabledFor  # type: ignore[method-assign, assignment]
        try:
            yield
        finally:
            logging.Logger.isEnabledFor = is_enabled_for  # type: ignore[method-assign]

    def _note_log_call(self, logger: logging.Logger, is_enabled: bool, frame: FrameType) -> None:
        if frame.f_globals is not vars(logging) or "msg" not in frame.f_locals:
            return
        if self._authors.writer(frame) != INSTRUCTOR:
            return
        message = str(frame.f_locals["msg"])
        names = {link.name for link in _up_to_root(logger)}
        if names & self._students_loggers and not names & self._diverted_loggers:
            self._record.await_log_entry(INSTRUCTOR, message)
        elif not is_enabled and _log_threshold() != self._instructors_threshold:
            self._record.await_log_entry(UNKNOWN, message)  # it was switched off during a test
        else:
            self._record.await_log_entry(BY_DESIGN, message)

    @contextmanager
    def _through_warnings(self) -> Iterator[None]:
        """Let the answer's filters pass over a warning that the instructor's own code gives."""
        filters: list[Any] = warnings.filters  # type: ignore[assignment]
        for place, (action, message, *rest) in enumerate(filters):
            if filters[place] in self._students_filters:
                filters[place] = (action, _UnlessInstructors(message, self._authors), *rest)
        yield
        for place, (action, message, *rest) in enumerate(filters):
            if isinstance(message, _UnlessInstructors):
                filters[place] = (action, message.original, *rest)


class _Tap:
    """Stands in for the stream that has replaced stderr, and passes everything on to it."""

    def __init__(
        self, stream: Any, record: StderrRecord, authors: Authors, is_students: bool
    ) -> None:
        self._stream = stream
        self._record = record
        self._authors = authors
        self._is_students = is_students

    def write(self, text: str) -> int:
        frame = sys._getframe(1)
        writer = self._authors.writer(frame)
        if writer == INSTRUCTOR and not self._is_students:
            writer = UNKNOWN
        if writer != STUDENT:  # what the answer hides of its own is its own affair
            self._record.note_write(text, frame, writer)
        if self._stream is not None:
            self._stream.write(text)
        return len(text)

    def writelines(self, lines: list[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        if self._stream is not None:
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _UnlessInstructors:
    """A filter's pattern for the message, which never matches a warning of the instructor's."""

    def __init__(self, original: Any, authors: Authors) -> None:
        self.original = original
        self._authors = authors

    def match(self, text: str) -> bool:
        if self._authors.is_instructors_warning(sys._getframe(1)):
            return False
        return self.original is None or self.original.match(text) is not None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)


def _log_threshold() -> tuple[int, int]:
    return logging.root.manager.disable, logging.root.level


def _logger_settings() -> set[tuple[Any, ...]]:
    """Describe each logger that has any setting of its own. The name comes first."""
    settings: set[tuple[Any, ...]] = {
        (logging.root.name, logging.root.manager.disable, id(logging.lastResort))
    }
    for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
        if not isinstance(logger, logging.Logger):
            continue
        if logger.level or logger.disabled or logger.handlers or logger.filters:
            handlers = tuple((id(handler), handler.level) for handler in logger.handlers)
            filters = len(logger.filters)
            settings.add((logger.name, logger.level, logger.disabled, handlers, filters))
    return settings


def _up_to_root(logger: logging.Logger | None) -> Iterator[logging.Logger]:
    while logger is not None:
        yield logger
        logger = logger.parent
