"""Whose code is running, as told from the call stack."""

from __future__ import annotations

import logging
import os
import re
from types import FrameType
from typing import Any

# Who writes to stderr. Any other writer is a library that the instructor's code called, by name.
STUDENT = "<student>"  # or a library that the student's code called
INSTRUCTOR = "<instructor>"
WARNING = "<warning>"  # a library's warning or progress bar
BY_DESIGN = "<by design>"  # the instructor, in a log that the instructor keeps off stderr
UNKNOWN = "<unknown>"  # such as another process

# These write only what their caller tells them to.
_MESSENGERS = ("logging", "traceback", "pprint")
_WARNINGS = ("warnings", "_py_warnings")
STREAM_WRAPPERS = ("write", "writelines")  # such as IPython's, which keeps a history
_WRITEFILE = re.compile(r"\s*%%(?:write)?file\s+(?:-\S+\s+)*(?P<path>\S+)")


class Authors:
    """Knows the author of each cell that has run, and of each module in the working folder."""

    def __init__(self, variables: dict[str, Any], file_authors: dict[str, str]) -> None:
        self._variables = variables
        self._folder = os.getcwd() + os.sep
        self._cells_author = STUDENT
        self._by_file: dict[str, str | None] = {
            os.path.abspath(name): author for name, author in file_authors.items()
        }

    def start_cell(self, author: str, source: str) -> None:
        self._cells_author = author
        if writes := _WRITEFILE.match(source):
            self._by_file[os.path.abspath(writes["path"])] = author

    def note_file(self, name: str) -> None:
        """Record that the running cell's code goes by this file name."""
        if self._by_file.get(name) != INSTRUCTOR:  # a copy of a cell gets the same name
            self._by_file[name] = self._cells_author

    def writer(self, innermost: FrameType | None) -> str:
        """Say who is responsible for a message that is being written from this frame."""
        library_frames: list[FrameType] = []
        frame = innermost
        while frame is not None:
            author = self._author_of(frame)
            if author == INSTRUCTOR:
                return _writer_for_instructor(frame, library_frames)
            if author is not None:
                return author
            if frame.f_code.co_name not in STREAM_WRAPPERS:
                library_frames.append(frame)
            frame = frame.f_back
        return UNKNOWN

    def is_instructors_warning(self, frame: FrameType) -> bool:
        """Whether a warning that arises in this frame is one that the instructor chose to give."""
        return self._author_of(frame) == INSTRUCTOR and _calls_warn(frame)

    def _author_of(self, frame: FrameType) -> str | None:
        """Return None for a library's code."""
        name = frame.f_code.co_filename
        if name.startswith("<") and name not in self._by_file:  # from `exec` or %%time
            return UNKNOWN if frame.f_globals is self._variables else None
        if name not in self._by_file:
            path = os.path.abspath(name)
            otherwise = UNKNOWN if path.startswith(self._folder) else None
            self._by_file[name] = self._by_file.get(path, otherwise)
        return self._by_file[name]


def package_of(frame: FrameType) -> str:
    package, _, _ = str(frame.f_globals.get("__name__")).partition(".")
    return package


def _writer_for_instructor(frame: FrameType, library_frames: list[FrameType]) -> str:
    """Tell the instructor's own message from a library's. The last frame is the one called."""
    if not library_frames:
        return INSTRUCTOR
    called = package_of(library_frames[-1])
    if called in _MESSENGERS or (called in _WARNINGS and _calls_warn(frame)):
        return INSTRUCTOR
    if any(_gives_a_warning(inner) for inner in library_frames):
        return WARNING
    return called


def _calls_warn(frame: FrameType) -> bool:
    """A warning from compiled code, such as NumPy's, has no frame of its own to tell it by."""
    return "warn" in frame.f_code.co_names


def _gives_a_warning(frame: FrameType) -> bool:
    package = package_of(frame)
    if package == "logging":
        record = frame.f_locals.get("record")
        return isinstance(record, logging.LogRecord) and record.levelno <= logging.WARNING
    return package in (*_WARNINGS, "tqdm")
