"""Whose each folder in `submitted/` is. Ids that differ only in case are one student's."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from labproof.course.hand_in_times import is_upper_bound
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.proof.identity import fold


@dataclass(frozen=True)
class Submissions:
    """The folders of one assignment."""

    layout: Layout
    assignment: str
    names: Mapping[str, list[str]]  # of each student's folders; more than one is a mistake

    @classmethod
    def find(cls, layout: Layout, assignment: str, enrolled: Collection[str]) -> Self:
        """Match the folders to `enrolled`, the ids in the gradebook."""
        owners: dict[str, str] = {}
        for student in sorted(enrolled):
            owners.setdefault(fold(student), student)
        names = defaultdict(list)
        for name in sorted(layout.submitters(assignment)):
            student = name if name in enrolled else owners.setdefault(fold(name), name)
            names[student].append(name)
        return cls(layout, assignment, dict(names))

    def __contains__(self, student: str) -> bool:
        return student in self.names

    def folders(self, student: str) -> list[Path]:
        names = self.names.get(student, [])
        return [self.layout.folder("submitted", name, self.assignment) for name in names]

    def time_is_a_bound(self, student: str) -> bool:
        """Whether their `timestamp.txt` is only the latest that they can have handed in."""
        names = self.names.get(student, [])
        return any(is_upper_bound(self.layout, name, self.assignment) for name in names)

    def folder(self, student: str) -> Path:
        """Return the student's one folder. Raise if they have several."""
        first, *others = self.folders(student)
        if others:
            raise LabproofError(
                f"{student} has several folders of work: {first} and {others[0]}. "
                "Move all but the one that counts out of submitted/."
            )
        return first
