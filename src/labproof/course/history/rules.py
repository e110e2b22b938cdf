"""What the decisions in the history add up to. A later one replaces an earlier one."""

from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import Connection

from labproof.course.history.entries import Entry, Kind, read_entries

_KINDS = (Kind.TERM, Kind.DROP, Kind.ACCOMMODATION, Kind.EXCUSE, Kind.VOID, Kind.NOTE)


@dataclass(frozen=True, order=True)
class CellKey:
    """One graded cell of a homework."""

    notebook: str
    cell: str


@dataclass(frozen=True)
class Note:
    """What a student is told of a mark. It holds while the gradebook has this score."""

    score: float
    text: str  # the reason for an adjustment
    comment: str  # on a test, for which nbgrader has no comment


@dataclass
class Rules:
    # Of the whole course.
    term: str | None = None  # in which its grades were made
    dropped: set[str] = field(default_factory=set)
    accommodations: dict[str, timedelta] = field(default_factory=dict)  # by student
    # Of one assignment.
    excused: set[str] = field(default_factory=set)
    voided: dict[CellKey, str] = field(default_factory=dict)  # with the reason
    notes: dict[str, Note] = field(default_factory=dict)  # by the gradebook's row

    def apply(self, entry: Entry) -> None:
        facts = entry.facts
        match entry.kind:
            case Kind.TERM:
                self.term = facts["term"]
            case Kind.DROP:
                _set_member(self.dropped, entry.student, facts["holds"])
            case Kind.EXCUSE:
                _set_member(self.excused, entry.student, facts["holds"])
            case Kind.ACCOMMODATION if facts["seconds"]:
                self.accommodations[entry.student] = timedelta(seconds=facts["seconds"])
            case Kind.ACCOMMODATION:
                self.accommodations.pop(entry.student, None)
            case Kind.VOID if facts["holds"]:
                self.voided[CellKey(facts["notebook"], facts["cell"])] = entry.cause.reason
            case Kind.VOID:
                self.voided.pop(CellKey(facts["notebook"], facts["cell"]), None)
            case Kind.NOTE if facts["text"] or facts["comment"]:
                self.notes[facts["row"]] = Note(facts["score"], facts["text"], facts["comment"])
            case Kind.NOTE:
                self.notes.pop(facts["row"], None)


def read_rules(connection: Connection, assignment: str = "") -> Rules:
    """Return the rules of the whole course, with those of `assignment` if one is named."""
    rules = Rules()
    for entry in read_entries(connection, _KINDS, assignments={"", assignment}):
        rules.apply(entry)
    return rules


def _set_member(students: set[str], student: str, is_member: bool) -> None:
    if is_member:
        students.add(student)
    else:
        students.discard(student)
