"""Making the class match a roster. Those who are gone are dropped, and keep their work."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from labproof.course.decisions import set_dropped
from labproof.course.enrolment import enrol
from labproof.course.gradebook import open_gradebook
from labproof.course.grades.rows import assignment_names, connect, read_students
from labproof.course.history import Cause
from labproof.course.history.rules import read_rules
from labproof.course.layout import Layout
from labproof.course.roster import Student, read_roster
from labproof.course.roster_changes import DetailChange, RosterChanges
from labproof.course.submissions import Submissions
from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.system.locks import LockIsHeld

_SECONDS_TO_WAIT_FOR_A_GRADER = 5
_DETAIL_NAMES = {
    "first_name": "first name",
    "last_name": "last name",
    "email": "email",
    "lms_user_id": "id in the learning system",
}


@dataclass(frozen=True)
class RosterReport:
    lines: Sequence[str]  # one for each change, and then their counts
    doubt: str  # why the roster is refused, or ""


@dataclass(frozen=True)
class _ClassList:
    """All who would be in an export if nobody were dropped."""

    enrolled: dict[str, Student]  # in the gradebook
    others: dict[str, Student]  # known only by work in `submitted/`
    dropped: frozenset[str]
    work: Sequence[Submissions]

    @classmethod
    def read(cls, layout: Layout) -> Self:
        with connect(layout) as connection:
            enrolled = read_students(connection)
            dropped = frozenset(read_rules(connection).dropped)
            names = assignment_names(connection)
        work = [Submissions.find(layout, name, enrolled) for name in names]
        with_work = {
            member for each in work for holder in each.names for member in each.members_of(holder)
        }
        others = {each: Student(each) for each in (with_work | dropped) - enrolled.keys()}
        return cls(enrolled, others, dropped, work)

    def compared_with(self, roster: Sequence[Student]) -> RosterChanges:
        known = [*self.enrolled.values(), *self.others.values()]
        return RosterChanges.between(known, self.dropped, roster)


def apply_roster(
    layout: Layout, file: Path, author: str, dry_run: bool = False, force: bool = False
) -> RosterReport:
    """Make the class match the file, unless that is in doubt and not forced."""
    cause = Cause.typed(author, f"the roster {file.name}")
    roster = read_roster(file)
    try:
        with nullcontext() if dry_run else layout.lock(_SECONDS_TO_WAIT_FOR_A_GRADER):
            class_list = _ClassList.read(layout)
            changes = class_list.compared_with(roster)
            doubt = "" if force else changes.doubt()
            if not dry_run and not doubt:
                _store(layout, changes, cause)
    except LockIsHeld:
        raise LabproofError(
            "A grader or another command is changing the course, so the roster was not applied. "
            "Try again when it has finished."
        ) from None
    return RosterReport(_lines(changes, class_list), doubt)


def _store(layout: Layout, changes: RosterChanges, cause: Cause) -> None:
    is_dropped = {student.id: True for student in changes.gone}
    is_dropped |= {student.id: False for student in changes.back}
    with open_gradebook(layout) as book:
        enrol(layout, changes.new_class)
        if is_dropped:
            set_dropped(book, is_dropped, cause)


def _lines(changes: RosterChanges, class_list: _ClassList) -> list[str]:
    enrolled = set(map(fold, class_list.enrolled))
    by_their_work = [each for each in changes.staying if fold(each.id) not in enrolled]
    added = [*changes.added, *by_their_work]
    new_ids = {each.id for each in added}
    details = [each for each in changes.details if each.student not in new_ids]

    lines = [f"added    {_named(each)}" for each in changes.added]
    lines += [f"added    {_named(each)}: their work was here already" for each in by_their_work]
    lines += [f"back     {_named(each)}" for each in changes.back]
    lines += [f"gone     {_named(each)}{_what_stays(each, class_list)}" for each in changes.gone]
    lines += [f"changed  {_described(each)}" for each in details]
    changed = {each.student for each in details}
    counts = (
        f"{len(added)} added, {len(changes.back)} back, {len(changes.gone)} gone, "
        f"{len(changed)} changed."
    )
    return [*lines, f"{counts} With this roster the class has {len(changes.new_class)}."]


def _named(student: Student) -> str:
    return f"{student.id} ({student.full_name})" if student.full_name else student.id


def _described(change: DetailChange) -> str:
    before = f", was {change.before}" if change.before else ""
    return f"{change.student}: {_DETAIL_NAMES[change.detail]} is {change.after}{before}"


def _what_stays(student: Student, class_list: _ClassList) -> str:
    """Return the end of the line on a student who is gone."""
    remarks = []
    if handed_in := [each.assignment for each in class_list.work if student.id in each.own_names]:
        remarks.append(f"their work in {', '.join(handed_in)} is kept")
    for each in class_list.work:
        if group := each.groups.group_of(student.id):
            remarks.append(f"group {group.name} of {each.assignment} stays as it is")
    if handed_in and student.id not in class_list.enrolled:
        remarks.append("if this id is mistyped, rename its folder in submitted/")
    return f": {'; '.join(remarks)}" if remarks else ""
