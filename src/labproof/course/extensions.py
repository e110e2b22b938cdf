"""Giving one student more time."""

from nbgrader.api import Gradebook

from labproof.course.gradebook import AssignmentGradebook, open_gradebook
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.upkeep import copy_due_date, copy_scores
from labproof.deadlines import in_utc, local_time_text
from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.settings import COURSE_FILE, find_course


def grant_extension(layout: Layout, assignment: str, student: str, until: str) -> str:
    """Move one student's due date to `until`, and return a sentence that confirms it."""
    zone = find_course(layout.root).timezone
    new_due = in_utc(until, zone, "The new due date")
    with layout.lock(), open_gradebook(layout) as book:
        student_id = _enrolled_id(book, student)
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
        replaced = copy_due_date(snapshot, gradebook)
        gradebook.extend(student_id, new_due - due)
        copy_scores(Snapshot.read(layout, assignment), gradebook)
    granted = f"{student_id} has until {local_time_text(new_due, zone)} for {assignment}."
    return f"{replaced}\n{granted}".strip()


def _enrolled_id(book: Gradebook, typed: str) -> str:
    """Return the id as the gradebook spells it."""
    enrolled: dict[str, str] = {fold(student.id): student.id for student in book.students}
    if fold(typed) not in enrolled:
        raise LabproofError(
            f"The course has no student {typed!r}. Check the id, or add them to the roster."
        )
    return enrolled[fold(typed)]
