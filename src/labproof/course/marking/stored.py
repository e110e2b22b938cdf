"""The rubrics and the marks in the history."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection

from labproof.course.grades.rows import connect
from labproof.course.history.entries import Cause, Entry, Kind, append, read_entries
from labproof.course.history.rules import CellKey
from labproof.course.layout import Layout
from labproof.course.marking.rubric import Item, Mark
from labproof.course.marking.scheme import rubric_in_source


@dataclass(frozen=True)
class StoredRubric:
    """A question's items, from the moment that one was first applied or changed."""

    items: tuple[Item, ...]
    in_source: tuple[Item, ...]  # at that moment


@dataclass(frozen=True)
class StoredMark:
    """A mark, and what it put in the gradebook. Formgrader may since have changed that."""

    mark: Mark
    score: float
    listed: str  # the part of the comment that lists the items
    comment: str  # the whole


def rubric_entry(assignment: str, question: CellKey, rubric: StoredRubric, cause: Cause) -> Entry:
    return Entry(Kind.RUBRIC, cause, {**asdict(question), **asdict(rubric)}, assignment)


def read_rubrics(connection: Connection, assignment: str) -> dict[CellKey, StoredRubric]:
    return {
        CellKey(entry.facts["notebook"], entry.facts["cell"]): StoredRubric(
            _items(entry.facts["items"]), _items(entry.facts["in_source"])
        )
        for entry in read_entries(connection, [Kind.RUBRIC], [assignment])
    }


def mark_entry(
    assignment: str, student: str, row: str, stored: StoredMark | None, cause: Cause
) -> Entry:
    facts = {"row": row, "given": asdict(stored) if stored else None}
    return Entry(Kind.MARK, cause, facts, assignment, student)


def read_marks(
    connection: Connection, assignment: str, students: Collection[str] | None = None
) -> dict[str, StoredMark | None]:
    """Return the last mark on each row of the gradebook, or None where it was taken off."""
    marks: dict[str, StoredMark | None] = {}
    for entry in read_entries(connection, [Kind.MARK], [assignment], students):
        given = entry.facts["given"]
        if given is None:
            marks[entry.facts["row"]] = None
            continue
        mark = Mark(**given["mark"] | {"items": tuple(given["mark"]["items"])})
        marks[entry.facts["row"]] = StoredMark(**given | {"mark": mark})
    return marks


def rubric_warnings(layout: Layout, connection: Connection, assignment: str) -> list[str]:
    """Say where an edit of the source's mark scheme comes too late to have an effect."""
    return [
        f"{assignment}: the rubric of {question.cell} has been in use since before its mark scheme "
        f"was edited, and stays as it is. Change its items in `labproof review {assignment}`."
        for question, stored in read_rubrics(connection, assignment).items()
        if rubric_in_source(layout, assignment, question).items
        not in (stored.in_source, stored.items)
    ]


def carry_rubrics(old: Layout, new: Layout, cause: Cause) -> None:
    """Give the new course each rubric that was made or changed on the old one's page."""
    with connect(old) as connection:
        entries = read_entries(connection, [Kind.RUBRIC])
    last = {(each.assignment, each.facts["notebook"], each.facts["cell"]): each for each in entries}
    changed = [each for each in last.values() if each.facts["items"] != each.facts["in_source"]]
    with connect(new) as connection:
        append(connection, [replace(entry, cause=cause) for entry in changed])
        connection.commit()


def _items(stored: Sequence[dict[str, Any]]) -> tuple[Item, ...]:
    return tuple(Item(**each) for each in stored)
