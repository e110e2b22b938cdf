"""Adding a student's tally to the history whenever it has changed. The caller commits.

Whatever changes grades first calls `record_changes` with no author, so that a change from
elsewhere, such as a mark typed in Formgrader, is not put down to it.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection

from labproof.course.audit.causes import FORMGRADER, explain
from labproof.course.audit.tally import Tally, tally_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.history.entries import Cause, Entry, Kind, append, latest_entries
from labproof.course.history.rules import CellKey
from labproof.deadlines import utc_now
from labproof.settings import COURSE_FILE

_NO_TALLY = Tally()
_FOR_A_PARTNER = "The due date of a partner changed, and with it the group's."
Students = Collection[str] | None  # None for all


def record_changes(
    snapshot: Snapshot, connection: Connection, author: str = "", students: Students = None
) -> None:
    """Record what has changed, with a reason that is worked out from the change itself."""
    term = snapshot.course.term
    if snapshot.rules.term != term:  # before the first grade, or that would seem another term's
        cause = Cause(COURSE_FILE, "The term was set.")
        append(connection, [Entry(Kind.TERM, cause, {"term": term})])
    append(connection, unrecorded_changes(snapshot, connection, author, students))


def record_action(
    snapshot: Snapshot,
    connection: Connection,
    action: str,
    cause: Cause,
    students: Students = None,
    about: CellKey | None = None,
    private_to: str = "",
) -> None:
    """Record a person's action for these students, or else for all whose scores it changed.

    A reason that is `private_to` one student stays out of their partners' histories.
    """
    for_partners = replace(cause, reason=_FOR_A_PARTNER) if private_to else cause
    details = {"action": action, "about": asdict(about) if about else None}
    entries = [
        _entry(snapshot, student, now, cause if student == private_to else for_partners, details)
        for student, before, now in _tallies(snapshot, connection, students)
        if students is not None or not now.is_same_as(before)
    ]
    append(connection, entries)


def unrecorded_changes(
    snapshot: Snapshot, connection: Connection, author: str = "", students: Students = None
) -> list[Entry]:
    """Return the entries that `record_changes` would add."""
    entries = []
    time = utc_now()
    for student, before, now in _tallies(snapshot, connection, students):
        if now.is_same_as(before):
            continue
        why = explain(before, now, snapshot.course.timezone)
        # Formgrader takes no lock, so a mark may have been typed while the author's command ran.
        is_only_noticed = not author or why.place == FORMGRADER
        cause = Cause(why.place if is_only_noticed else author, why.reason, time)
        details = {"action": why.action, "noticed": is_only_noticed}
        entries.append(_entry(snapshot, student, now, cause, details))
    return entries


def _tallies(
    snapshot: Snapshot, connection: Connection, students: Students
) -> Iterator[tuple[str, Tally, Tally]]:
    """Yield each student with their last recorded tally and their present one."""
    members_of = snapshot.submissions.members_of
    named = None if students is None else {each for one in students for each in members_of(one)}
    recorded = latest_entries(connection, Kind.TALLY, snapshot.rows.name, named)
    if named is None:
        named = {
            *recorded,
            *(each for one in snapshot.rows.submissions for each in members_of(one)),
        }
    for student in sorted(named):
        if now := tally_of(snapshot, student):
            last = recorded.get(student)
            yield student, Tally.from_facts(last.facts) if last else _NO_TALLY, now


def _entry(
    snapshot: Snapshot, student: str, tally: Tally, cause: Cause, details: Mapping[str, Any]
) -> Entry:
    return Entry(Kind.TALLY, cause, {**details, **tally.as_facts()}, snapshot.rows.name, student)
