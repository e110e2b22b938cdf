"""An instructor's decisions that reach beyond one mark: voiding, excusing, dropping, more time.

Each is one entry in the history, from which the grades are then worked out. No mark or result is
touched, so taking a decision back restores everything.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta

from nbgrader.api import Gradebook
from sqlalchemy import Connection

from labproof.course.audit.recording import record_action, record_changes
from labproof.course.gradebook import AssignmentGradebook, open_gradebook
from labproof.course.grades.rows import assignment_names
from labproof.course.grades.snapshot import Snapshot
from labproof.course.history.entries import Cause, Entry, Kind, append
from labproof.course.layout import Layout
from labproof.course.naming import find_question, find_student
from labproof.course.upkeep import copy_scores
from labproof.deadlines import local_time_text, span_text

FEEDBACK_IS_BEHIND = "If feedback or scores have already gone out, send them again."


def set_void(layout: Layout, assignment: str, cell: str, holds: bool, cause: Cause) -> str:
    """Take a question out of every score and the maximum, or put it back. Return what to say."""
    with layout.lock(), open_gradebook(layout) as book:
        before = Snapshot.read(layout, assignment)
        question = find_question(before.rows, cell)
        if before.is_void(question) == holds:
            return f"{question.cell} is {'already' if holds else 'not'} voided. Nothing changed."
        facts = {**asdict(question), "holds": holds}
        with recorded(book, [before], "voided" if holds else "restored", cause) as connection:
            append(connection, [Entry(Kind.VOID, cause, facts, assignment)])
        after = before.renewed(book.db.connection())
    return (
        f"{question.cell} {'is voided for everyone' if holds else 'counts again'}. {assignment} is "
        f"now out of {after.max_score:g}, not {before.max_score:g}.\n{FEEDBACK_IS_BEHIND}"
    )


def set_excused(layout: Layout, assignment: str, typed_id: str, holds: bool, cause: Cause) -> str:
    """Let one homework not count for a student, or count again. Return what to say."""
    with layout.lock(), open_gradebook(layout) as book:
        snapshot = Snapshot.read(layout, assignment)
        student = find_student(typed_id, snapshot.known_students)
        if snapshot.is_excused(student) == holds:
            state = "already" if holds else "not"
            return f"{student} is {state} excused from {assignment}. Nothing changed."
        entry = Entry(Kind.EXCUSE, cause, {"holds": holds}, assignment, student)
        append(book.db.connection(), [entry])
        book.db.commit()
    if holds:
        return f"{student} is excused from {assignment}. Their work is kept, and gets no score."
    return f"{assignment} counts for {student} again."


def set_dropped(book: Gradebook, students: Mapping[str, bool], cause: Cause) -> None:
    """Drop each student who has True, and bring back the others. The caller holds the lock."""
    entries = [
        Entry(Kind.DROP, cause, {"holds": holds}, student=student)
        for student, holds in students.items()
    ]
    append(book.db.connection(), entries)
    book.db.commit()


def set_accommodation(layout: Layout, typed_id: str, span: timedelta, cause: Cause) -> str:
    """Move all of a student's due dates, past and future, by `span`. Return what to say."""
    with layout.lock(), open_gradebook(layout) as book:
        student = find_student(typed_id, [each.id for each in book.students])
        names = assignment_names(book.db.connection())
        snapshots = [Snapshot.read(layout, name) for name in names]
        entry = Entry(Kind.ACCOMMODATION, cause, {"seconds": span.total_seconds()}, student=student)
        with recorded(book, snapshots, "accommodated", cause, private_to=student) as connection:
            append(connection, [entry])
        snapshots = [each.renewed(book.db.connection()) for each in snapshots]
    if span:
        lines = [f"{student} has {span_text(span)} more for every homework."]
    else:
        lines = [f"{student} has no accommodation now, for earlier homework either."]
    for snapshot in snapshots:
        if due := snapshot.due_for(student):
            when = local_time_text(due, snapshot.course.timezone)
            lines.append(f"  {snapshot.rows.name}: due {when}")
            if span and snapshot.submission(student).extension != span:
                lines[-1] += ", by an extension or a date in Canvas. The two do not add up."
    return "\n".join(lines)


@contextmanager
def recorded(
    book: Gradebook, snapshots: Sequence[Snapshot], action: str, cause: Cause, private_to: str = ""
) -> Iterator[Connection]:
    """Commit what is written inside it, with each score that it changes. Hold the course's lock."""
    gradebooks = [AssignmentGradebook(book, snapshot.rows.name) for snapshot in snapshots]
    connection = book.db.connection()
    for snapshot in snapshots:
        record_changes(snapshot, connection)
    yield connection
    for snapshot, gradebook in zip(snapshots, gradebooks, strict=True):
        after = snapshot.renewed(gradebook.connection())
        copy_scores(after, gradebook)
        record_action(after, connection, action, cause, private_to=private_to)
    book.db.commit()
