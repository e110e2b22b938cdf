"""Who works together on one homework."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from labproof.course.layout import Layout
from labproof.course.roster import HEADINGS
from labproof.course.sheets import read_sheet
from labproof.course.stored import read_stored, write_stored
from labproof.errors import LabproofError
from labproof.proof.identity import fold, group_id, is_usable_id
from labproof.settings import CANVAS_GROUPS, COURSE_FILE, find_course
from labproof.system.tables import Entry, read_table

_HEADINGS = {
    "group": ("group", "groupname", "team", "teamname", "pair", "groupid"),
    "student": (*HEADINGS["id"], "student", "member"),
}
_LONGEST_NAME = 255


@dataclass(frozen=True)
class Group:
    name: str
    members: tuple[str, ...]  # sorted

    @property
    def id(self) -> str:
        """What its problem is drawn for."""
        return group_id(self.name)

    @property
    def holder(self) -> str:
        """The member under whom its results and marks are kept, whoever handed in."""
        return self.members[0]

    def has_id(self, text: str) -> bool:
        """Whether this is a member's id, or the group's own."""
        return fold(text) in map(fold, [self.id, *self.members])


@dataclass(frozen=True)
class _CanvasGroups:
    groups: dict[str, list[str]]  # the members of each


@dataclass(frozen=True)
class Groups:
    """The groups of one homework. A student who is in none works alone."""

    all: Sequence[Group] = ()
    file: Path | None = None  # that they were read from

    @classmethod
    def read(cls, layout: Layout, assignment: str) -> Self:
        """Return those that the course file names. Canvas's are none until they are pulled."""
        setting = find_course(layout.root).rules_of(assignment).groups
        if not setting:
            return cls()
        if setting == CANVAS_GROUPS:
            path = _canvas_file(layout, assignment)
            stored = read_stored(path, _CanvasGroups, next_step="run `labproof pull`")
            return cls(_groups_of(stored.groups), path) if stored else cls()
        path = layout.root / setting
        if not path.is_file():
            raise LabproofError(
                f"{COURSE_FILE} takes the groups of {assignment} from {path}, which is not there. "
                "Put it there, with the columns group and student."
            )
        return cls(_groups_of(read_sheet(path, _members_by_group)), path)

    def group_of(self, student: str) -> Group | None:
        return self._by_member.get(fold(student))

    def spelled_as(self, known: Mapping[str, str]) -> Self:
        """Return them with each id as the course spells it. `known` goes by folded id."""
        groups = [
            Group(group.name, tuple(known.get(fold(each), each) for each in group.members))
            for group in self.all
        ]
        return replace(self, all=groups)

    def strangers(self, enrolled: Collection[str]) -> list[str]:
        """Return the members who are not among these students, as after a slip of the hand."""
        known = set(map(fold, enrolled))
        return [each for group in self.all for each in group.members if fold(each) not in known]

    @cached_property
    def _by_member(self) -> dict[str, Group]:
        return {fold(member): group for group in self.all for member in group.members}


def store_canvas_groups(
    layout: Layout, assignment: str, members_by_group: Mapping[str, Sequence[str]]
) -> None:
    stored = {name: sorted(members) for name, members in sorted(members_by_group.items())}
    write_stored(_canvas_file(layout, assignment), _CanvasGroups(stored))


def _canvas_file(layout: Layout, assignment: str) -> Path:
    return layout.own_folder / "groups" / f"{assignment}.json"


def _groups_of(members_by_group: Mapping[str, Sequence[str]]) -> list[Group]:
    return [
        Group(name, tuple(sorted(members, key=fold)))
        for name, members in sorted(members_by_group.items())
        if members
    ]


def _members_by_group(text: str) -> dict[str, list[str]]:
    table = read_table(text, _HEADINGS, needed="group")
    if table is None or "student" not in table.columns:
        raise LabproofError(
            "the columns group and student were not found. Put those headings above a row for "
            "each student, and save the file as “CSV UTF-8”."
        )
    student_heading = table.heading.cells[table.columns["student"]]
    if table.heading.cells.count(student_heading) > 1:
        raise LabproofError("there are several columns of students. Give each a row of their own.")
    spellings: dict[str, str] = {}
    placed: dict[str, str] = {}
    members = defaultdict(list)
    for entry in table.entries():
        typed, student = _group_and_student(entry)
        group = spellings.setdefault(fold(typed), typed)
        if fold(student) not in placed:
            placed[fold(student)] = group
            members[group].append(student)
        elif placed[fold(student)] != group:
            raise LabproofError(
                f"line {entry.line} puts {student} in {group!r}, and an earlier line in "
                f"{placed[fold(student)]!r}. Keep one of them."
            )
    if not members:
        raise LabproofError("there are no students under the heading. Add a row for each.")
    return members


def _group_and_student(entry: Entry) -> tuple[str, str]:
    group, student = entry.values.get("group", ""), entry.values.get("student", "")
    if entry.has_extra_cells:
        raise LabproofError(
            f"line {entry.line} has more cells than the heading. Give each student a row of their "
            "own, and put quotes around a name that holds the separator."
        )
    if not is_usable_id(student):
        raise LabproofError(
            f"line {entry.line} has the student {student[:60]!r}. Give one student's id on each "
            "row, and delete rows that are not students."
        )
    # In a spreadsheet an empty cell may stand for the one above it.
    if not group or len(group) > _LONGEST_NAME:
        raise LabproofError(
            f"line {entry.line} gives {student} no group of 1 to {_LONGEST_NAME} characters. Name "
            "it on every row, and leave out a student who works alone."
        )
    return group, student
