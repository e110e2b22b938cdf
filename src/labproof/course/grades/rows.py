"""What the gradebook holds, as plain values.

By plain SQL: nbgrader's own classes take seconds to import, and a query for each student.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import (
    Boolean,
    Connection,
    DateTime,
    Interval,
    String,
    TextClause,
    bindparam,
    create_engine,
    text,
)
from sqlalchemy.exc import SQLAlchemyError

from labproof.course.layout import Layout
from labproof.course.roster import Student
from labproof.errors import LabproofError, unknown

# A cell whose grade id is this prefix and a lab's name is graded by that lab's proof.
PROOF_PREFIX = "labproof-"

_STUDENTS = text("SELECT id, first_name, last_name, email, lms_user_id FROM student")
_ASSIGNMENTS = text("SELECT id, name, duedate FROM assignment").columns(duedate=DateTime)
_NOTEBOOKS = text("SELECT name, kernelspec FROM notebook WHERE assignment_id = :id")
_CELLS = text("""
    SELECT n.name AS notebook, c.name, COALESCE(g.max_score, t.max_score) AS max_score,
        g.cell_type, s.id AS solution
    FROM base_cell c
    JOIN notebook n ON n.id = c.notebook_id
    LEFT JOIN grade_cells g ON g.id = c.id
    LEFT JOIN task_cells t ON t.id = c.id
    LEFT JOIN solution_cells s ON s.id = c.id
    WHERE n.assignment_id = :id ORDER BY c.name""")
_SOURCE_CELLS = text("""
    SELECT n.name AS notebook, s.name, s.cell_type, s.locked, s.source
    FROM source_cell s JOIN notebook n ON n.id = s.notebook_id
    WHERE n.assignment_id = :id ORDER BY s.name""").columns(locked=Boolean)
_ANY_SCORE = text("""
    SELECT id FROM grade WHERE auto_score IS NOT NULL OR manual_score IS NOT NULL LIMIT 1""")
# In these four, {whose} is nothing, or a further condition on `s`. They name every column of
# nbgrader's unique indexes, so that one student's rows are found without a look at all the others.
_SUBMISSIONS = """
    SELECT student_id, timestamp, extension FROM submitted_assignment s
    WHERE assignment_id = :id {whose}"""
_THEIR_NOTEBOOKS = """
    sn.notebook_id IN (SELECT id FROM notebook WHERE assignment_id = :id)
    AND sn.assignment_id IN (
        SELECT id FROM submitted_assignment s WHERE assignment_id = :id {whose})"""
_SUBMITTED_NOTEBOOKS = f"""
    SELECT sn.id, owner.student_id, n.name, sn.late_submission_penalty
    FROM submitted_notebook sn
    JOIN submitted_assignment owner ON owner.id = sn.assignment_id
    JOIN notebook n ON n.id = sn.notebook_id
    WHERE {_THEIR_NOTEBOOKS} ORDER BY n.name"""
_IN_THEIR_NOTEBOOKS = f"""
    JOIN base_cell c ON c.id = r.cell_id
    WHERE r.cell_id IN (
        SELECT base_cell.id FROM base_cell JOIN notebook ON notebook.id = notebook_id
        WHERE assignment_id = :id)
    AND r.notebook_id IN (SELECT id FROM submitted_notebook sn WHERE {_THEIR_NOTEBOOKS})"""
_GRADES = f"""
    SELECT r.id, r.notebook_id, c.name, r.auto_score, r.manual_score, r.extra_credit
    FROM grade r {_IN_THEIR_NOTEBOOKS}"""
_COMMENTS = f"""
    SELECT r.notebook_id, c.name, r.auto_comment, r.manual_comment
    FROM comment r {_IN_THEIR_NOTEBOOKS}"""


@dataclass(frozen=True)
class GradedCell:
    max_score: float
    is_test: bool


@dataclass(frozen=True)
class SourceCell:
    name: str
    cell_type: str
    locked: bool
    source: str


@dataclass(frozen=True)
class NotebookRows:
    """One notebook as the instructor set it."""

    kernelspec: str
    graded: Mapping[str, GradedCell]
    source_cells: list[SourceCell]


@dataclass(frozen=True)
class GradeRow:
    id: str
    auto_score: float | None
    manual_score: float | None
    extra_credit: float | None

    @property
    def points(self) -> float:
        score = self.auto_score if self.manual_score is None else self.manual_score
        return (score or 0.0) + (self.extra_credit or 0.0)

    @property
    def has_score(self) -> bool:
        return self.auto_score is not None or self.manual_score is not None


@dataclass(frozen=True)
class CommentRow:
    auto: str | None = None
    manual: str | None = None


@dataclass(frozen=True)
class SubmittedNotebookRows:
    id: str
    late_penalty: float | None
    grades: Mapping[str, GradeRow]  # by cell
    comments: Mapping[str, CommentRow]

    @property
    def points(self) -> float:
        """The sum of the stored scores, as nbgrader adds them up."""
        return sum(row.points for row in self.grades.values())

    @property
    def has_score(self) -> bool:
        return any(row.has_score for row in self.grades.values())


@dataclass(frozen=True)
class SubmissionRows:
    timestamp: datetime | None
    extension: timedelta | None
    notebooks: Mapping[str, SubmittedNotebookRows]  # none while it is only an extension

    @property
    def has_score(self) -> bool:
        return any(notebook.has_score for notebook in self.notebooks.values())

    @property
    def has_auto_score(self) -> bool:
        rows = [row for notebook in self.notebooks.values() for row in notebook.grades.values()]
        return any(row.auto_score is not None for row in rows)


NO_SUBMISSION = SubmissionRows(timestamp=None, extension=None, notebooks={})


@dataclass(frozen=True)
class AssignmentRows:
    name: str
    due: datetime | None
    notebooks: Mapping[str, NotebookRows]
    submissions: Mapping[str, SubmissionRows]  # by student


@contextmanager
def connect(layout: Layout) -> Iterator[Connection]:
    engine = create_engine(layout.existing_db_url())
    try:
        with engine.connect() as connection:
            yield connection
    except SQLAlchemyError as error:
        cause = getattr(error, "orig", error)
        raise LabproofError(
            f"The gradebook {engine.url} cannot be read ({cause}). Check db_url and your "
            "rights to its tables. If it is damaged, restore it from a backup."
        ) from error
    finally:
        engine.dispose()


def read_students(connection: Connection) -> dict[str, Student]:
    return {row["id"]: Student(**row) for row in connection.execute(_STUDENTS).mappings()}


def assignment_names(connection: Connection) -> list[str]:
    return sorted(row.name for row in connection.execute(_ASSIGNMENTS))


def has_any_score(connection: Connection) -> bool:
    return connection.execute(_ANY_SCORE).first() is not None


def read_assignment(
    connection: Connection, name: str, students: Collection[str] | None = None
) -> AssignmentRows:
    """Return the assignment, with the submissions of these students or of all."""
    assignments = {row.name: row for row in connection.execute(_ASSIGNMENTS)}
    if name not in assignments:
        raise unknown("assignment", name, assignments)
    key = {"id": assignments[name].id}
    return AssignmentRows(
        name=name,
        due=assignments[name].duedate,
        notebooks=_notebooks(connection, key),
        submissions=_submissions(connection, key, students),
    )


def read_submission(connection: Connection, assignment_id: str, student: str) -> SubmissionRows:
    return _submissions(connection, {"id": assignment_id}, [student]).get(student, NO_SUBMISSION)


def _notebooks(connection: Connection, key: Mapping[str, str]) -> dict[str, NotebookRows]:
    # A graded answer is two cells of one name: one holds the points, and the other is the answer.
    cells = connection.execute(_CELLS, key).all()
    answers = {(cell.notebook, cell.name) for cell in cells if cell.solution}
    graded: dict[str, dict[str, GradedCell]] = defaultdict(dict)
    for cell in cells:
        if cell.max_score is not None:
            is_test = cell.cell_type == "code" and (cell.notebook, cell.name) not in answers
            graded[cell.notebook][cell.name] = GradedCell(cell.max_score, is_test)

    source_cells = defaultdict(list)
    for row in connection.execute(_SOURCE_CELLS, key):
        source_cell = SourceCell(row.name, row.cell_type, row.locked, row.source)
        source_cells[row.notebook].append(source_cell)
    return {
        row.name: NotebookRows(row.kernelspec, graded[row.name], source_cells[row.name])
        for row in sorted(connection.execute(_NOTEBOOKS, key))
    }


def _submissions(
    connection: Connection, key: Mapping[str, str], students: Collection[str] | None
) -> dict[str, SubmissionRows]:
    def query(sql: str) -> TextClause:
        if students is None:
            return text(sql.format(whose=""))
        named = bindparam("students", list(students), type_=String, expanding=True)
        return text(sql.format(whose="AND s.student_id IN :students")).bindparams(named)

    grades: dict[str, dict[str, GradeRow]] = defaultdict(dict)
    for row_id, notebook_id, cell, *scores in connection.execute(query(_GRADES), key):
        grades[notebook_id][cell] = GradeRow(row_id, *scores)
    comments: dict[str, dict[str, CommentRow]] = defaultdict(dict)
    for notebook_id, cell, auto, manual in connection.execute(query(_COMMENTS), key):
        comments[notebook_id][cell] = CommentRow(auto, manual)
    notebooks: dict[str, dict[str, SubmittedNotebookRows]] = defaultdict(dict)
    for row in connection.execute(query(_SUBMITTED_NOTEBOOKS), key):
        notebooks[row.student_id][row.name] = SubmittedNotebookRows(
            row.id, row.late_submission_penalty, grades[row.id], comments[row.id]
        )
    submissions = query(_SUBMISSIONS).columns(timestamp=DateTime, extension=Interval)
    return {
        row.student_id: SubmissionRows(row.timestamp, row.extension, notebooks[row.student_id])
        for row in connection.execute(submissions, key)
    }
