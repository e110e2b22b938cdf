"""What is written to stderr during a test, and by whom."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from .authors import STREAM_WRAPPERS, STUDENT, UNKNOWN, WARNING, Authors, package_of

# unittest and threads report a failure on stderr without raising in the cell.
FAILURE = re.compile(r"^(Traceback \(most recent call last\)|FAILED \()", re.MULTILINE)
_FAILURE_LENGTH = 40
_PASSAGE_LENGTH = 2000
_MOST_PASSAGES = 500  # of one writer


class _Passage:
    """What one writer wrote in a row."""

    def __init__(self, writer: str) -> None:
        self.writer = writer
        self.text = ""
        self.is_failure = False
        self._end = ""

    def add(self, text: str) -> None:
        self.text += text[: _PASSAGE_LENGTH - len(self.text)]
        joined = self._end + text  # unittest writes its verdict in pieces
        if FAILURE.search(joined):
            self.is_failure = True
        self._end = joined[-_FAILURE_LENGTH:]


class StderrRecord:
    def __init__(self, authors: Authors) -> None:
        self._authors = authors
        self.stream = sys.stderr  # the kernel's own, which leads to the cell's outputs
        self._texts: dict[tuple[str, bool], set[str]] = {}  # by writer, and whether a failure
        self._length = 0
        self._passage: _Passage | None = None
        self._awaited_log_entry: _Passage | None = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Watch the stream itself and not `sys.stderr`, since log handlers hold on to it."""
        self._end_passage()
        self._texts = {}
        self._length = 0
        write_to_cell = self.stream.write

        def write(text: str) -> int:
            written = write_to_cell(text)
            self._length += len(text)
            self.note_write(text, sys._getframe(1))
            return written

        self.stream.write = write  # type: ignore[method-assign]
        try:
            yield
        finally:
            self.stream.write = write_to_cell  # type: ignore[method-assign]

    def note_write(self, text: str, frame: FrameType, writer: str = "") -> None:
        if not text:
            return
        writer = writer or self._authors.writer(frame)
        is_log_entry = _is_in_logging(frame)
        if is_log_entry:
            self._awaited_log_entry = None
        passage = self._passage
        if passage is None or passage.writer != writer or is_log_entry:
            passage = self._start_passage(writer)
        passage.add(text)
        if is_log_entry:
            self._end_passage()

    def await_log_entry(self, writer: str, message: str) -> None:
        """Count a message as written, unless logging goes on to write it after all."""
        self._end_passage()
        self._awaited_log_entry = _Passage(writer)
        self._awaited_log_entry.add(message)

    def note_unwatched(self) -> None:
        """Record that anything may have been written."""
        self._start_passage(UNKNOWN)

    def report(self) -> dict[str, Any]:
        self._end_passage()
        passages = [
            {"writer": writer, "is_failure": is_failure, "text": text}
            for (writer, is_failure), texts in self._texts.items()
            for text in texts
        ]
        return {"stderr": passages, "stderr_length": self._length}

    def _start_passage(self, writer: str) -> _Passage:
        self._end_passage()
        passage = self._passage = _Passage(writer)
        return passage

    def _end_passage(self) -> None:
        for passage in (self._passage, self._awaited_log_entry):
            if passage is None or (passage.writer in (STUDENT, WARNING) and not passage.is_failure):
                continue
            texts = self._texts.setdefault((passage.writer, passage.is_failure), set())
            if len(texts) < _MOST_PASSAGES:
                texts.add(passage.text)
        self._passage = self._awaited_log_entry = None


def _is_in_logging(innermost: FrameType) -> bool:
    frame = innermost
    while frame.f_code.co_name in STREAM_WRAPPERS and frame.f_back:
        frame = frame.f_back
    return package_of(frame) == "logging"
