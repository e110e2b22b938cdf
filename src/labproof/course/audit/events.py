"""The history of one student: each change, with its author, time and reason."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from labproof.course.audit.recording import unrecorded_changes
from labproof.course.audit.tally import CellTally, Tally
from labproof.course.grades.rows import connect
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.standings import Standing, read_course, standing_of
from labproof.course.history.entries import Entry, Kind, read_entries
from labproof.course.history.rules import CellKey
from labproof.course.layout import Layout
from labproof.course.naming import find_student, question_titles
from labproof.deadlines import local_time_text, span_text
from labproof.settings import find_course

_KINDS = (Kind.TALLY, Kind.VOID, Kind.EXCUSE, Kind.EXTENSION, Kind.ACCOMMODATION, Kind.DROP)


@dataclass(frozen=True)
class CellChange:
    cell: str
    before: CellTally | None  # None if it had no result
    after: CellTally | None


@dataclass(frozen=True)
class Event:
    assignment: str  # "" if it is about the whole course
    time: datetime  # in UTC
    author: str
    action: str
    reason: str
    noticed: bool = False  # made outside labproof, at or before `time`; `author` says where
    detail: str = ""  # what was decided
    changes: Sequence[CellChange] = ()
    before: Tally | None = None  # these two are there if it touched a score
    after: Tally | None = None


@dataclass(frozen=True)
class History:
    student: str
    zone: str
    events: list[Event]  # the oldest first
    standings: list[Standing]  # today's, for each assignment
    is_dropped: bool


def history_of(layout: Layout, typed_id: str) -> History:
    course = read_course(layout)
    everyone = course.students | course.dropped
    student = find_student(typed_id, everyone)
    zone = find_course(layout.root).timezone
    with connect(layout) as connection:
        entries = read_entries(connection, _KINDS, students=["", student])
        for snapshot in course.assignments:
            latest = unrecorded_changes(snapshot, connection, students=[student])
            entries += [entry for entry in latest if entry.student == student]
    snapshots = {snapshot.rows.name: snapshot for snapshot in course.assignments}
    return History(
        student=student,
        zone=zone,
        events=_merged(list(_events(entries, snapshots, zone))),
        standings=[standing_of(snapshot, everyone[student]) for snapshot in course.assignments],
        is_dropped=student in course.dropped,
    )


def _events(entries: list[Entry], snapshots: Mapping[str, Snapshot], zone: str) -> Iterator[Event]:
    last: dict[str, Tally] = {}  # by assignment
    for entry in entries:
        cause, facts = entry.cause, entry.facts
        event = Event(entry.assignment, cause.time, cause.author, "", cause.reason)
        if entry.kind is not Kind.TALLY:
            action, detail = _decision(entry, zone)
            yield replace(event, action=action, detail=detail)
            continue
        before, after = last.get(entry.assignment, Tally()), Tally.from_facts(facts)
        last[entry.assignment] = after
        snapshot = snapshots.get(entry.assignment)
        about = CellKey(**facts["about"]) if facts.get("about") else None
        yield replace(
            event,
            action=facts["action"],
            noticed=facts.get("noticed", False),
            changes=_changes(
                before, after, about, question_titles(snapshot.rows) if snapshot else {}
            ),
            before=before,
            after=after,
        )


def _changes(
    before: Tally, after: Tally, about: CellKey | None, titles: Mapping[CellKey, str]
) -> list[CellChange]:
    """Return the cells that changed. The one that a person acted on is there in any case."""
    old, new = dict(before.cells()), dict(after.cells())
    return [
        CellChange(titles.get(key, key.cell), old.get(key), new.get(key))
        for key in old | new
        if old.get(key) != new.get(key) or key == about
    ]


def _decision(entry: Entry, zone: str) -> tuple[str, str]:
    """Return the action and a sentence on it."""
    facts = entry.facts
    match entry.kind:
        case Kind.VOID if facts["holds"]:
            return "voided", f"{facts['cell']} counts for nobody."
        case Kind.VOID:
            return "restored", f"{facts['cell']} counts again."
        case Kind.EXCUSE if facts["holds"]:
            return "excused", "The homework does not count for them."
        case Kind.EXCUSE:
            return "restored", "The homework counts for them again."
        case Kind.DROP if facts["holds"]:
            return "dropped", "They are left out of the exports."
        case Kind.DROP:
            return "restored", "They are in the class again."
        case Kind.EXTENSION:
            until = local_time_text(datetime.fromisoformat(facts["until"]), zone)
            return "extended", f"They have until {until}."
        case _:
            span = timedelta(seconds=facts["seconds"])
            more = f"{span_text(span)} more" if span else "no more time than others"
            return "accommodated", f"They have {more} for every homework."


def _merged(events: list[Event]) -> list[Event]:
    """Make one event of a decision on a homework and the change of score that it brought."""
    merged: list[Event] = []
    for event in events:
        last = merged[-1] if merged else None
        is_its_effect = last is not None and (
            (last.assignment, last.time, last.action)
            == (event.assignment, event.time, event.action)
        )
        if last and last.detail and is_its_effect:
            merged[-1] = replace(event, detail=last.detail)
        else:
            merged.append(event)
    return merged
