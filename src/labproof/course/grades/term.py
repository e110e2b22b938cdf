"""A course's grades belong to the term in which they were made."""

from sqlalchemy import Connection

from labproof.course.grades.rows import assignment_names, has_any_score
from labproof.course.history.rules import read_rules
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.settings import COURSE_FILE, read_course


def term_of_grades(layout: Layout, connection: Connection) -> str | None:
    """Return the term in which the course's grades were made, or None if none is known."""
    if not has_any_score(connection):
        return None
    return read_rules(connection).term or _term_in_autograded(layout, assignment_names(connection))


def refuse_another_term(layout: Layout, connection: Connection, term: str) -> None:
    """Raise if the course has grades from another term than `term`, the course file's."""
    earlier = term_of_grades(layout, connection)
    if earlier in (None, term):
        return
    raise LabproofError(
        f"This course has grades from the term {earlier!r}, and {COURSE_FILE} now gives {term!r}. "
        f'Students\' problems and proofs depend on the term, so put `term = "{earlier}"` back. '
        "To start a new term, run `labproof init NEW_FOLDER --from . --term TERM`."
    )


def _term_in_autograded(layout: Layout, assignments: list[str]) -> str | None:
    """For grades from before there was a history: grading copies the course file beside them."""
    for assignment in assignments:
        if not (layout.source(assignment) / COURSE_FILE).is_file():
            continue  # then one in autograded/ would be a student's
        for student in layout.submitters(assignment, step="autograded"):
            copy = layout.folder("autograded", student, assignment) / COURSE_FILE
            try:
                return read_course(copy).term
            except (LabproofError, OSError):
                continue
    return None
