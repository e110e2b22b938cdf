"""The gradebook's table `labproof_history`. It is made when its first row is written."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    DateTime,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    func,
    inspect,
    select,
)

from labproof.deadlines import utc_now
from labproof.errors import LabproofError

FORMAT = 1
MAX_AUTHOR_CHARACTERS = 100
MAX_REASON_CHARACTERS = 2000

_TABLE = Table(
    "labproof_history",
    MetaData(),
    Column("id", Integer, primary_key=True),
    Column("format", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("assignment", Text, nullable=False),
    Column("student", Text, nullable=False),
    Column("time", DateTime, nullable=False),
    Column("author", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("facts", Text, nullable=False),  # JSON
    Index("labproof_history_by_kind", "kind", "assignment", "student"),
)


class Kind(StrEnum):
    TERM = "term"  # in which the course's grades were made
    DROP = "drop"
    ACCOMMODATION = "accommodation"
    EXCUSE = "excuse"
    EXTENSION = "extension"
    VOID = "void"
    RUBRIC = "rubric"
    MARK = "mark"  # the rubric's items behind a score in the gradebook
    NOTE = "note"  # what a student is told of a mark, beside its comment
    TALLY = "tally"  # a student's scores after a change


@dataclass(frozen=True)
class Cause:
    """Who made a change, why and when."""

    author: str
    reason: str
    time: datetime = field(default_factory=utc_now)

    @classmethod
    def typed(cls, author: str, reason: str) -> "Cause":
        """Return the cause that a person gave on the command line, or refuse it."""
        author, reason = _one_line(author), _one_line(reason)
        if not 0 < len(author) <= MAX_AUTHOR_CHARACTERS:
            raise LabproofError(f"Give --by a name of 1 to {MAX_AUTHOR_CHARACTERS} characters.")
        if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
            raise LabproofError(
                f"Give --reason a text of 1 to {MAX_REASON_CHARACTERS:,} characters."
            )
        return cls(author, reason)


@dataclass(frozen=True)
class Entry:
    kind: Kind
    cause: Cause
    facts: Mapping[str, Any]
    assignment: str = ""  # "" if it is about all of them
    student: str = ""  # "" if it is about everyone


def append(connection: Connection, entries: Sequence[Entry]) -> None:
    """Add the entries. The caller commits."""
    if not entries:
        return
    _TABLE.create(connection, checkfirst=True)
    rows = [
        {
            "format": FORMAT,
            "kind": entry.kind.value,
            "assignment": entry.assignment,
            "student": entry.student,
            "time": entry.cause.time,
            "author": entry.cause.author,
            "reason": entry.cause.reason,
            "facts": json.dumps(entry.facts),
        }
        for entry in entries
    ]
    connection.execute(_TABLE.insert(), rows)


def read_entries(
    connection: Connection,
    kinds: Collection[Kind],
    assignments: Collection[str] | None = None,
    students: Collection[str] | None = None,
) -> list[Entry]:
    """Return the entries of these kinds, the oldest first. None stands for any."""
    return _select(connection, _conditions(kinds, assignments, students))


def latest_entries(
    connection: Connection, kind: Kind, assignment: str, students: Collection[str] | None = None
) -> dict[str, Entry]:
    """Return each student's last entry of this kind."""
    conditions = _conditions([kind], [assignment], students)
    last_ids = select(func.max(_TABLE.c.id)).where(*conditions).group_by(_TABLE.c.student)
    return {entry.student: entry for entry in _select(connection, [_TABLE.c.id.in_(last_ids)])}


def _conditions(
    kinds: Collection[Kind], assignments: Collection[str] | None, students: Collection[str] | None
) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = [_TABLE.c.kind.in_([kind.value for kind in kinds])]
    if assignments is not None:
        conditions.append(_TABLE.c.assignment.in_(list(assignments)))
    if students is not None:
        conditions.append(_TABLE.c.student.in_(list(students)))
    return conditions


def _select(connection: Connection, conditions: Sequence[ColumnElement[bool]]) -> list[Entry]:
    if not inspect(connection).has_table(_TABLE.name):
        return []
    entries = []
    for row in connection.execute(select(_TABLE).where(*conditions).order_by(_TABLE.c.id)):
        if row.format != FORMAT:
            raise LabproofError("The gradebook's history is from a newer labproof. Upgrade it.")
        cause = Cause(row.author, row.reason, row.time)
        facts = json.loads(row.facts)
        entries.append(Entry(Kind(row.kind), cause, facts, row.assignment, row.student))
    return entries


def _one_line(text: str) -> str:
    # A terminal in another encoding gives characters that no database stores.
    return " ".join(text.encode(errors="replace").decode().split())
