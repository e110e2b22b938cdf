"""Keeping what is stored in step with the facts. The caller holds the course's lock.

nbgrader's own tools read late penalties and a proof's points from the gradebook. labproof works
those out and never reads them back: what is written here is a copy for Formgrader.
"""

from collections.abc import Iterable
from dataclasses import replace

from labproof.course.gradebook import AssignmentGradebook
from labproof.course.grades.facts import Facts
from labproof.course.grades.rows import CommentRow, SubmittedNotebookRows
from labproof.course.grades.scores import CellScore, scores_of
from labproof.course.records import Record, Records
from labproof.deadlines import local_time_text
from labproof.settings import COURSE_FILE


def adopt_earlier_results(facts: Facts) -> None:
    """Write down what results of the first release, or of stock nbgrader, count as made from."""
    records = Records(facts.layout, facts.rows.name)
    for student in facts.submissions.names:
        if not isinstance(facts.stored.get(student), Record):
            record = facts.record(student)
            if record.results or record.failure:
                records.write(student, record)


def copy_due_date(facts: Facts, gradebook: AssignmentGradebook) -> str:
    """Store the course file's due date. Return a sentence if it replaces another."""
    due, stored = facts.lateness.due, facts.rows.due
    if due is None or due == stored:
        return ""
    gradebook.set_due_date(due)
    if stored is None:
        return ""
    zone = facts.course.timezone
    extended = [student for student, rows in facts.rows.submissions.items() if rows.extension]
    moved = f" The extensions of {', '.join(extended)} move with it." if extended else ""
    return (
        f"{facts.rows.name}: the due date in {COURSE_FILE}, {local_time_text(due, zone)}, replaces "
        f"the gradebook's {local_time_text(stored, zone)}. Change it there, not in Formgrader."
        f"{moved}"
    )


def copy_scores(
    facts: Facts, gradebook: AssignmentGradebook, students: Iterable[str] | None = None
) -> None:
    """Store the late penalties and the proofs' points of these students, or of all."""
    for student in facts.rows.submissions if students is None else students:
        stored = facts.submission(student).notebooks
        penalties = {}
        for name, notebook in scores_of(facts, student).items():
            for cell, score in notebook.cells.items():
                _copy_proof(facts, gradebook, student, stored[name], cell, score)
            if notebook.late_penalty != stored[name].late_penalty:
                penalties[name] = notebook.late_penalty
        if penalties:
            gradebook.set_penalties(student, penalties)
    gradebook.commit()


def remember_decided(facts: Facts, student: str, row_id: str, points: float) -> None:
    """Record that these points stand for a decision, before the gradebook gets them."""
    records = Records(facts.layout, facts.rows.name)
    stored = records.read(student)
    record = stored if isinstance(stored, Record) else facts.record(student)
    written = tuple(sorted({*record.decided.get(row_id, ()), points}))
    records.write(student, replace(record, decided={**record.decided, row_id: written}))


def _copy_proof(
    facts: Facts,
    gradebook: AssignmentGradebook,
    student: str,
    stored: SubmittedNotebookRows,
    cell: str,
    score: CellScore,
) -> None:
    if score.proof is None:
        return
    row = stored.grades[cell]
    unreviewed = replace(score.proof, ruling=None, points_by_hand=None)
    automatic = unreviewed.points(facts.course.credit, score.max_score)
    if automatic != row.auto_score:
        waits = automatic is None and row.manual_score is None
        gradebook.set_grade(row.id, auto_score=automatic, needs_manual_grade=waits)
    if unreviewed.report != stored.comments.get(cell, CommentRow()).auto:
        gradebook.set_comment(stored.id, cell, auto_comment=unreviewed.report)
    # A decision is worth what its verdict is worth today.
    if score.proof.ruling and score.points is not None and score.points != row.manual_score:
        remember_decided(facts, student, row.id, score.points)
        gradebook.set_grade(row.id, manual_score=score.points)
