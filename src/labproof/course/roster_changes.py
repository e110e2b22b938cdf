"""How a roster differs from the class, and whether it looks like the wrong file."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

from labproof.course.roster import Student
from labproof.proof.identity import fold

# A roster is in doubt if it drops more students than both of these.
_MOST_DROPPED = 3
_MOST_DROPPED_SHARE = 0.2


@dataclass(frozen=True)
class DetailChange:
    student: str
    detail: str  # a field of `Student`
    before: str | None
    after: str


@dataclass(frozen=True)
class RosterChanges:
    """Each student is under the id that the course has for them, whatever its case in the file."""

    added: Sequence[Student]
    back: Sequence[Student]  # who were dropped before
    staying: Sequence[Student]
    gone: Sequence[Student]
    details: Sequence[DetailChange]

    @classmethod
    def between(
        cls, known: Collection[Student], dropped: Collection[str], roster: Sequence[Student]
    ) -> Self:
        """Compare the roster with all whom the course knows, of whom some are `dropped`."""
        listed = {fold(student.id): student for student in roster}
        back, staying, gone, details = [], [], [], []
        for student in sorted(known, key=_by_id):
            in_roster = listed.get(fold(student.id))
            if in_roster is None:
                if student.id not in dropped:
                    gone.append(student)
                continue
            changed = _changed_details(student, in_roster)
            details += changed
            updated = replace(student, **{each.detail: each.after for each in changed})
            if student.id in dropped:
                back.append(updated)
            else:
                staying.append(updated)
        known_ids = {fold(student.id) for student in known}
        added = [student for student in roster if fold(student.id) not in known_ids]
        return cls(sorted(added, key=_by_id), back, staying, gone, details)

    @property
    def new_class(self) -> list[Student]:
        return [*self.staying, *self.back, *self.added]

    def doubt(self) -> str:
        """Say why the roster looks like a mistake and what to do, or return "" if it does not."""
        if pair := self._one_person_with_two_ids():
            before, after = pair
            return (
                f"{before.id} would be dropped and {after.id} added, and they look like one "
                "person. Work and drawn problems belong to an id, so the file must have the ids "
                "that the course has. If it has a second column of ids, head the right one NetID."
            )
        if self.gone and not self.staying:
            return (
                f"Nobody in the class is in this file. The class has ids such as "
                f"{self.gone[0].id}, and the file such as {self.new_class[0].id}. Check that it is "
                "this course's roster. If it has a second column of ids, head the right one NetID."
            )
        size = len(self.gone) + len(self.staying)
        if len(self.gone) > max(_MOST_DROPPED, _MOST_DROPPED_SHARE * size):
            return (
                f"This would drop {len(self.gone)} of {size} students. The file must list the "
                "whole class, so put all its sections in one file."
            )
        return ""

    def _one_person_with_two_ids(self) -> tuple[Student, Student] | None:
        leaving = {clue: student for student in self.gone for clue in _clues_to(student)}
        for student in self.added:
            for clue in _clues_to(student):
                if clue in leaving:
                    return leaving[clue], student
        return None


def _by_id(student: Student) -> str:
    return fold(student.id)


def _clues_to(student: Student) -> list[str]:
    as_a_spreadsheet_saves_it = student.id.lstrip("0")
    clues = (student.email, student.full_name, as_a_spreadsheet_saves_it)
    return [fold(clue) for clue in clues if clue]


def _changed_details(before: Student, after: Student) -> list[DetailChange]:
    """An empty cell or a missing column erases nothing."""
    if _is_the_same_name_in_one_piece(before, after):
        after = replace(after, last_name=None)
    stored = asdict(before)
    return [
        DetailChange(before.id, detail, stored[detail], value)
        for detail, value in asdict(after).items()
        if detail != "id" and value and value != stored[detail]
    ]


def _is_the_same_name_in_one_piece(before: Student, after: Student) -> bool:
    """A single column that says "Ada Lovelace" is read as a last name."""
    return not after.first_name and after.last_name == before.full_name
