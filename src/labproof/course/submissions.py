"""Whose each folder in `submitted/` is. Ids that differ only in case are one student's.

A group is graded as one student, its holder, on the latest folder of any member.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from labproof.course.fingerprints import content_fingerprint
from labproof.course.groups import Groups
from labproof.course.hand_in_times import is_upper_bound
from labproof.course.layout import Layout
from labproof.course.uncollected import time_of_notice
from labproof.errors import LabproofError
from labproof.proof.identity import fold


@dataclass(frozen=True)
class Submissions:
    """The folders of one assignment."""

    layout: Layout
    assignment: str
    own_names: Mapping[str, list[str]]  # of each student's folders; more than one is a mistake
    groups: Groups = field(default_factory=Groups)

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
        groups = Groups.read(layout, assignment).spelled_as(owners)
        return cls(layout, assignment, dict(names), groups)

    @cached_property
    def names(self) -> Mapping[str, list[str]]:
        """The folder that is graded for each holder. More than one means that it is in doubt."""
        holders = dict.fromkeys(map(self.holder_of, self.own_names))
        return {holder: self._names_that_count(holder) for holder in holders}

    def __contains__(self, student: str) -> bool:
        return self.holder_of(student) in self.names

    def holder_of(self, student: str) -> str:
        """Return the id under which this student's results are kept."""
        group = self.groups.group_of(student)
        return group.holder if group else student

    def members_of(self, student: str) -> Sequence[str]:
        """Return all who get this student's grade."""
        group = self.groups.group_of(student)
        return group.members if group else (student,)

    def drawn_for(self, student: str) -> str:
        """Return the id that this student's problem is drawn for."""
        group = self.groups.group_of(student)
        return group.id if group else student

    def all_names(self, student: str) -> list[str]:
        """Return the names on the folders of all the members."""
        return [name for each in self.members_of(student) for name in self.own_names.get(each, [])]

    def all_folders(self, student: str) -> list[Path]:
        return [self._path(name) for name in self.all_names(student)]

    def folders(self, student: str) -> list[Path]:
        return [self._path(name) for name in self.names.get(self.holder_of(student), [])]

    def time_is_a_bound(self, student: str) -> bool:
        """Whether their `timestamp.txt` is only the latest that they can have handed in."""
        names = self.names.get(self.holder_of(student), [])
        return any(is_upper_bound(self.layout, name, self.assignment) for name in names)

    def folder(self, student: str) -> Path:
        """Return the student's one folder. Raise if they have several."""
        first, *others = self.folders(student)
        if others:
            raise LabproofError(
                f"{self.drawn_for(student)} has several folders of work: {first} and {others[0]}. "
                "Move all but the one that counts out of submitted/."
            )
        return first

    def _path(self, name: str) -> Path:
        return self.layout.folder("submitted", name, self.assignment)

    def _names_that_count(self, holder: str) -> list[str]:
        names = self.all_names(holder)
        if len(names) == 1 or self.groups.group_of(holder) is None:
            return names
        try:
            latest = self._possibly_latest(names)
            if lacking := [name for name in latest if time_of_notice(self._path(name))]:
                return lacking[:1]  # and grading it says that the latest work is not there
            contents = {content_fingerprint(self._path(name)) for name in latest[1:]}
            is_one_work = not contents or contents == {content_fingerprint(self._path(latest[0]))}
        except (LabproofError, OSError):
            return names
        return latest[:1] if is_one_work else latest

    def _possibly_latest(self, names: list[str]) -> list[str]:
        """Return the folders that may hold the last hand-in, the earliest by its time first."""
        times: dict[str, datetime | None] = {}
        known = []
        for name in names:
            time = self.layout.submitted_at(name, self.assignment)
            if time and not is_upper_bound(self.layout, name, self.assignment):
                known.append(time)
            notice = time_of_notice(self._path(name))
            times[name] = max(notice, time or notice) if notice else time
        last_known = max(known, default=datetime.min)
        possible = [name for name, time in times.items() if time is None or time >= last_known]
        return sorted(possible, key=lambda name: times[name] or datetime.max)
