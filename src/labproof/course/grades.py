"""Each student's standing in each assignment, from the gradebook and the grading records."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, create_engine, text
from sqlalchemy.exc import SQLAlchemyError

from labproof.course.layout import Layout
from labproof.course.records import GradingState, Record, Records
from labproof.course.roster import Student
from labproof.errors import LabproofError

# Plain SQL: nbgrader's own classes take seconds to import, and a query for each student.
_STUDENTS = "SELECT id, first_name, last_name, email, lms_user_id FROM student"
_ASSIGNMENTS = """
    SELECT a.name, COALESCE(SUM(COALESCE(g.max_score, t.max_score)), 0) AS max_score
    FROM assignment a
    LEFT JOIN notebook n ON n.assignment_id = a.id
    LEFT JOIN base_cell c ON c.notebook_id = n.id
    LEFT JOIN grade_cells g ON g.id = c.id
    LEFT JOIN task_cells t ON t.id = c.id
    GROUP BY a.name ORDER BY a.name"""
_SCORES = """
    SELECT a.name AS assignment, s.student_id AS student, SUM(n.score) AS score,
        SUM(n.penalty) AS penalty, SUM(n.cells) AS cells, SUM(n.scored) AS scored
    FROM (
        SELECT sn.assignment_id,
            COALESCE(SUM(COALESCE(g.manual_score, g.auto_score) + COALESCE(g.extra_credit, 0)), 0)
                AS score,
            COALESCE(MAX(sn.late_submission_penalty), 0) AS penalty,
            COUNT(g.id) AS cells,
            COUNT(COALESCE(g.manual_score, g.auto_score)) AS scored
        FROM grade g JOIN submitted_notebook sn ON sn.id = g.notebook_id
        GROUP BY sn.id, sn.assignment_id
    ) n
    JOIN submitted_assignment s ON s.id = n.assignment_id
    JOIN assignment a ON a.id = s.assignment_id
    GROUP BY a.name, s.student_id"""
_QUESTIONS = """
    SELECT a.name AS assignment, n.name AS notebook, c.name, c.id,
        COALESCE(g.max_score, t.max_score) AS max_score
    FROM base_cell c
    JOIN notebook n ON n.id = c.notebook_id
    JOIN assignment a ON a.id = n.assignment_id
    LEFT JOIN grade_cells g ON g.id = c.id
    LEFT JOIN task_cells t ON t.id = c.id
    WHERE g.id IS NOT NULL OR t.id IS NOT NULL ORDER BY a.name, n.name, c.name"""
_ANSWERS = """
    SELECT g.cell_id, s.student_id AS student,
        COALESCE(g.manual_score, g.auto_score) + COALESCE(g.extra_credit, 0) AS score
    FROM grade g
    JOIN submitted_notebook n ON n.id = g.notebook_id
    JOIN submitted_assignment s ON s.id = n.assignment_id"""


class Status(StrEnum):
    GRADED = "graded"
    REVIEW = "review"  # some cell waits for a person
    UNGRADED = "ungraded"
    ERROR = "error"
    MISSING = "missing"

    @property
    def has_cell_scores(self) -> bool:
        """Whether the gradebook's scores are for what was last handed in."""
        return self in (Status.GRADED, Status.REVIEW)


@dataclass(frozen=True)
class Standing:
    """One student in one assignment. The fields, in this order, are those of the export."""

    student: str
    assignment: str
    score: float | None  # after any late penalty
    max_score: float
    status: Status
    verdict: str | None
    reasons: list[str]
    late_penalty: float
    first_name: str | None
    last_name: str | None
    email: str | None
    lms_user_id: str | None


@dataclass(frozen=True)
class Question:
    """One graded cell, with the class's scores for it."""

    assignment: str
    name: str
    max_score: float
    scores: dict[str, float | None]  # by student

    def score_of(self, row: Standing) -> float | None:
        """Return the student's score, or None if it is that of an older or a failed submission."""
        return self.scores.get(row.student) if row.status.has_cell_scores else None


@dataclass(frozen=True)
class _Totals:
    """What the gradebook holds for one submission."""

    score: float = 0.0
    penalty: float = 0.0
    cells: int = 0
    scored_cells: int = 0


@dataclass(frozen=True)
class _Progress:
    """How far the grading of one submission has come."""

    status: Status
    reason: str = ""


@dataclass(frozen=True)
class _Assignment:
    name: str
    max_score: float
    submitters: set[str]
    totals: dict[str, _Totals]  # by student


def standings(layout: Layout) -> list[Standing]:
    """Return a row for each assignment and each student who is enrolled or handed anything in."""
    with _connect(layout) as connection:
        enrolled = connection.execute(text(_STUDENTS)).mappings()
        students = {row["id"]: Student(**row) for row in enrolled}
        assignments = _assignments(connection, layout)
    for assignment in assignments:
        for student_id in assignment.submitters:
            students.setdefault(student_id, Student(student_id))
    return [
        _standing(layout, assignment, students[student_id])
        for assignment in assignments
        for student_id in sorted(students)
    ]


def questions(layout: Layout) -> list[Question]:
    """Return every graded cell, named with its notebook where another cell has the same name."""
    with _connect(layout) as connection:
        cells = connection.execute(text(_QUESTIONS)).all()
        answers = connection.execute(text(_ANSWERS)).all()
    scores_by_cell: dict[str, dict[str, float | None]] = defaultdict(dict)
    for answer in answers:
        scores_by_cell[answer.cell_id][answer.student] = answer.score

    uses = Counter((cell.assignment, cell.name) for cell in cells)
    found = []
    for cell in cells:
        is_ambiguous = uses[cell.assignment, cell.name] > 1
        name = f"{cell.notebook}/{cell.name}" if is_ambiguous else cell.name
        found.append(Question(cell.assignment, name, cell.max_score, scores_by_cell[cell.id]))
    return found


def _assignments(connection: Connection, layout: Layout) -> list[_Assignment]:
    totals: dict[str, dict[str, _Totals]] = defaultdict(dict)
    for row in connection.execute(text(_SCORES)):
        totals[row.assignment][row.student] = _Totals(
            score=row.score, penalty=row.penalty, cells=row.cells, scored_cells=row.scored
        )
    return [
        _Assignment(
            name=row.name,
            max_score=float(row.max_score),
            submitters=set(layout.submitters(row.name)),
            totals=totals[row.name],
        )
        for row in connection.execute(text(_ASSIGNMENTS))
    ]


def _standing(layout: Layout, assignment: _Assignment, student: Student) -> Standing:
    totals = assignment.totals.get(student.id, _Totals())
    record = Records(layout, assignment.name).read(student.id)
    handed_in = student.id in assignment.submitters
    progress = _progress(record, handed_in, totals)
    was_graded = handed_in and progress.status.has_cell_scores
    if was_graded and layout.resubmitted(student.id, assignment.name):
        progress = _Progress(Status.UNGRADED, "A newer submission is not graded yet.")
        record = None

    verdicts = list(record.standing_verdicts.values()) if record else []
    reasons = [line for verdict in verdicts for line in verdict.reasons]
    if progress.reason:
        reasons.append(progress.reason)
    if record:
        reasons.extend(record.notes)
    score = round(max(totals.score - totals.penalty, 0.0), 6)
    return Standing(
        student=student.id,
        assignment=assignment.name,
        score=score if progress.status is Status.GRADED else None,
        max_score=assignment.max_score,
        status=progress.status,
        verdict=", ".join(verdict.outcome for verdict in verdicts) or None,
        reasons=reasons,
        late_penalty=float(totals.penalty),
        first_name=student.first_name,
        last_name=student.last_name,
        email=student.email,
        lms_user_id=student.lms_user_id,
    )


def _progress(record: Record | None, handed_in: bool, totals: _Totals) -> _Progress:
    state = record.state if record else None
    if handed_in and state is GradingState.ERROR:
        return _Progress(Status.ERROR)  # the record's notes give the cause
    if handed_in and state is GradingState.PENDING:
        return _Progress(Status.UNGRADED, "Grading has not finished. Run nbgrader autograde.")
    if not totals.scored_cells and state is not GradingState.GRADED:
        if handed_in:
            return _Progress(Status.UNGRADED, "Not graded yet.")
        return _Progress(Status.MISSING, "Nothing was handed in.")
    waiting = totals.cells - totals.scored_cells
    if waiting:
        reason = f"{waiting} of {totals.cells} graded cells have no score yet."
        return _Progress(Status.REVIEW, reason)
    return _Progress(Status.GRADED)


@contextmanager
def _connect(layout: Layout) -> Iterator[Connection]:
    engine = create_engine(layout.existing_db_url())
    try:
        with engine.connect() as connection:
            yield connection
    except SQLAlchemyError as error:
        cause = getattr(error, "orig", error)
        raise LabproofError(
            f"The gradebook {engine.url} cannot be read ({cause}). Check db_url."
        ) from error
    finally:
        engine.dispose()
