"""The hand-ins that `labproof watch` has seen of each student, and when it collected them."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from labproof.course.layout import Layout
from labproof.course.stored import read_stored, write_stored
from labproof.proof.identity import fold


@dataclass(frozen=True)
class Attempt:
    handed_in: datetime  # in UTC, as the other
    collected: datetime | None  # by the watcher's own clock, which no student can set


@dataclass(frozen=True)
class _File:
    attempts: list[Attempt] = field(default_factory=list)


@dataclass(frozen=True)
class AttemptList:
    layout: Layout
    assignment: str

    def of(self, student: str) -> list[Attempt]:
        return (read_stored(self._path(student), _File) or _File()).attempts

    def store(self, student: str, attempt: Attempt) -> None:
        """Of those that were never collected, only this one is kept, so a flood adds none."""
        before = self.of(student)
        others = [each for each in before if each.collected and each.handed_in != attempt.handed_in]
        if [*others, attempt] != before:
            write_stored(self._path(student), _File([*others, attempt]))

    def _path(self, student: str) -> Path:
        return self.layout.own_folder / "attempts" / self.assignment / f"{fold(student)}.json"
