"""Giving one student more time for one homework."""

from labproof.course.decisions import recorded
from labproof.course.gradebook import AssignmentGradebook, open_gradebook
from labproof.course.grades.snapshot import Snapshot
from labproof.course.history.entries import Cause, Entry, Kind, append
from labproof.course.layout import Layout
from labproof.course.naming import find_student
from labproof.course.upkeep import copy_due_date
from labproof.deadlines import in_utc, local_time_text
from labproof.errors import LabproofError
from labproof.settings import COURSE_FILE, find_course


def grant_extension(layout: Layout, assignment: str, student: str, until: str, cause: Cause) -> str:
    """Move one student's due date to `until`, and return a sentence that confirms it."""
    zone = find_course(layout.root).timezone
    new_due = in_utc(until, zone, "The new due date")
    with layout.lock(), open_gradebook(layout) as book:
        student_id = find_student(student, [each.id for each in book.students])
        gradebook = AssignmentGradebook(book, assignment)
        snapshot = Snapshot.read(layout, assignment)
        due = snapshot.lateness.due
        if due is None:
            raise LabproofError(f"{assignment} has no due date. Set one in {COURSE_FILE}.")
        if new_due < due:
            raise LabproofError(
                f"That is before everyone's due date, {local_time_text(due, zone)}. "
                "Give a later one."
            )
        lines = [copy_due_date(snapshot, gradebook)]
        entry = Entry(Kind.EXTENSION, cause, {"until": new_due.isoformat()}, assignment, student_id)
        with recorded(book, [snapshot], "extended", cause, private_to=student_id) as connection:
            gradebook.extend(student_id, new_due - due)
            append(connection, [entry])
        own_due = snapshot.renewed(gradebook.connection()).due_for(student_id) or new_due
    lines.append(f"{student_id} has until {local_time_text(own_due, zone)} for {assignment}.")
    if own_due > new_due:
        lines.append("That is later than you gave, by an accommodation or a partner's extension.")
    return "\n".join(filter(None, lines))
