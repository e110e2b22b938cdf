"""Where each student's work came from, so that its grade and feedback can go back there."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from labproof.course.layout import Layout
from labproof.course.stored import read_stored, write_stored

System = Literal["Canvas", "Moodle"]


@dataclass(frozen=True)
class Address:
    """How a learning system tells whom a file in a zip of feedback is for."""

    system: System
    prefix: str  # of that file's name; empty if the system has no name for this work


@dataclass(frozen=True)
class Attempt:
    """One hand-in in Canvas, as `labproof pull` knows it."""

    assignment: int  # Canvas's id
    number: int
    time: datetime  # in UTC


@dataclass(frozen=True)
class Origin:
    address: Address
    work: str  # the fingerprint of the files as they came
    pulled: Attempt | None = None  # None for work from a download


@dataclass(frozen=True)
class Origins:
    layout: Layout
    assignment: str

    def of(self, student: str) -> Origin | None:
        return read_stored(self._path(student), Origin)

    def remember(self, student: str, origin: Origin) -> None:
        write_stored(self._path(student), origin)

    def _path(self, student: str) -> Path:
        return self.layout.own_folder / "origins" / self.assignment / f"{student}.json"


def canvas_address(user_id: int | str, file_id: int | str | None) -> Address:
    """Canvas goes by a name's first two numbers, so it takes nothing back for typed text."""
    return Address("Canvas", f"student_{user_id}_{file_id}_" if file_id else "")


def moodle_address(name: str, participant_id: str) -> Address:
    """Moodle goes by the number after the first underscore."""
    return Address("Moodle", f"{name.replace('_', ' ')}_{participant_id}_assignsubmission_file_")
