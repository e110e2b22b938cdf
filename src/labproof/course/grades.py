"""Each student's standing in each assignment, from the gradebook and the grading records."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import create_engine, text
from sqlalchemy.exc import SQLAlchemyError

from labproof.course.layout import Layout
from labproof.course.records import GradingState, Record, Records
from labproof.errors import LabproofError

# Plain SQL: nbgrader's own classes take seconds to import, and a query for each student.
_STUDENTS = "SELECT id, first_name, last_name, email, lms_user_id FROM student"
_ASSIGNMENTS = """
    SELECT a.name, COALESCE(SUM(COALESCE(g.max_score, t.max_score)), 0)
    FROM assignment a
    LEFT JOIN notebook n ON n.assignment_id = a.id
    LEFT JOIN base_cell c ON c.notebook_id = n.id
    LEFT JOIN grade_cells g ON g.id = c.id
    LEFT JOIN task_cells t ON t.id = c.id
    GROUP BY a.name ORDER BY a.name"""
_SCORES = """
    SELECT a.name, s.student_id, SUM(n.score), SUM(n.penalty), SUM(n.cells), SUM(n.scored)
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
    SELECT a.name, n.name, c.name, c.id, COALESCE(g.max_score, t.max_score)
    FROM base_cell c
    JOIN notebook n ON n.id = c.notebook_id
    JOIN assignment a ON a.id = n.assignment_id
    LEFT JOIN grade_cells g ON g.id = c.id
    LEFT JOIN task_cells t ON t.id = c.id
    WHERE g.id IS NOT NULL OR t.id IS NOT NULL ORDER BY a.name, n.name, c.name"""
_ANSWERS = """
    SELECT g.cell_id, s.student_id,
        COALESCE(g.manual_score, g.auto_score) + COALESCE(g.extra_credit, 0)
    FROM grade g
    JOIN submitted_notebook n ON n.id = g.notebook_id
    JOIN submitted_assignment s ON s.id = n.assignment_id"""


@dataclass(frozen=True)
class Question:
    assignment: str
    name: str
    max_score: float
    scores: dict[str, float | None]  # by student

    def score_of(self, row: "Standing") -> float | None:
        """The gradebook may hold the scores of an older or a failed submission."""
        return self.scores.get(row.student) if row.status in ("graded", "review") else None


@dataclass(frozen=True)
class Standing:
    student: str
    assignment: str
    score: float | None  # after any late penalty
    max_score: float
    status: str
    verdict: str | None
    reasons: list[str]
    late_penalty: float
    first_name: str | None
    last_name: str | None
    email: str | None
    lms_user_id: str | None


def standings(layout: Layout) -> list[Standing]:
    students, assignments, scores = _query(layout, _STUDENTS, _ASSIGNMENTS, _SCORES)
    people = {row[0]: row[1:] for row in students}
    totals = {(row[0], row[1]): row[2:] for row in scores}
    submitters = {name: set(layout.submitters(name)) for name, _ in assignments}
    everyone = sorted(set(people).union(*submitters.values()))
    rows = []
    for name, max_score in assignments:
        records = Records(layout, name)
        for student in everyone:
            score, penalty, cells, scored = totals.get((name, student), (0, 0, 0, 0))
            record = records.read(student)
            handed_in = student in submitters[name]
            status, reason = _status(record, handed_in, cells, scored)
            if status in ("graded", "review") and handed_in and layout.resubmitted(student, name):
                status, reason, record = "ungraded", "A newer submission is not graded yet.", None
            verdicts = list(record.standing_verdicts.values()) if record else []
            reasons = [reason] * bool(reason) + list(record.notes if record else ())
            rows.append(
                Standing(
                    student,
                    name,
                    round(max(score - penalty, 0.0), 6) if status == "graded" else None,
                    float(max_score),
                    status,
                    ", ".join(verdict.outcome for verdict in verdicts) or None,
                    [line for verdict in verdicts for line in verdict.reasons] + reasons,
                    float(penalty),
                    *people.get(student, (None,) * 4),
                )
            )
    return rows


def questions(layout: Layout) -> list[Question]:
    """Every graded cell. Its notebook is named too where another has a cell of the same name."""
    cells, answers = _query(layout, _QUESTIONS, _ANSWERS)
    scores: dict[str, dict[str, float | None]] = defaultdict(dict)
    for cell, student, score in answers:
        scores[cell][student] = score
    uses = Counter((assignment, name) for assignment, _, name, *_ in cells)
    return [
        Question(
            assignment,
            f"{notebook}/{name}" if uses[assignment, name] > 1 else name,
            most,
            scores[cell],
        )
        for assignment, notebook, name, cell, most in cells
    ]


def _status(record: Record | None, handed_in: bool, cells: int, scored: int) -> tuple[str, str]:
    if record and handed_in and record.state is GradingState.ERROR:
        return "error", ""
    if record and handed_in and record.state is GradingState.PENDING:
        return "ungraded", "Grading has not finished. Run nbgrader autograde."
    if not scored and not (record and record.state is GradingState.GRADED):
        return (
            ("ungraded", "Not graded yet.") if handed_in else ("missing", "Nothing was handed in.")
        )
    if scored < cells:
        return "review", f"{cells - scored} of {cells} graded cells have no score yet."
    return "graded", ""


def _query(layout: Layout, *statements: str) -> list[Any]:
    engine = create_engine(layout.existing_db_url())
    try:
        with engine.connect() as connection:
            return [connection.execute(text(statement)).all() for statement in statements]
    except SQLAlchemyError as error:
        cause = getattr(error, "orig", error)
        raise LabproofError(
            f"The gradebook {engine.url} cannot be read ({cause}). Check db_url."
        ) from error
    finally:
        engine.dispose()
