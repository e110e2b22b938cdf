"""Keeping what is stored in step with what is worked out. The caller holds the course's lock.

nbgrader's own tools read late penalties and a proof's points from the gradebook. labproof works
those out and never reads them back: what is written here is a copy for Formgrader.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from labproof.course.audit.recording import record_changes
from labproof.course.grades.grade import rests_on_unknown_time
from labproof.course.grades.rows import CommentRow, SubmittedNotebookRows
from labproof.course.grades.scores import CellScore, scores_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.verdicts import decision_note
from labproof.course.records import Record, Records
from labproof.deadlines import local_time_text
from labproof.settings import COURSE_FILE

if TYPE_CHECKING:  # which spares `labproof collect` the import of nbgrader
    from labproof.course.gradebook import AssignmentGradebook


def adopt_earlier_results(snapshot: Snapshot) -> None:
    """Write down what results of the first release, or of stock nbgrader, count as made from."""
    records = Records(snapshot.layout, snapshot.rows.name)
    # Marks alone, as for work on paper, were made from nothing that can change.
    autograded = [each for each, rows in snapshot.rows.submissions.items() if rows.has_auto_score]
    for student in {*snapshot.submissions.names, *autograded}:
        is_in_a_group = snapshot.submissions.groups.group_of(student) is not None
        if not is_in_a_group and not isinstance(snapshot.stored.get(student), Record):
            record = snapshot.record(student)
            if record.results or record.failure:
                records.write(student, record)


def copy_due_date(snapshot: Snapshot, gradebook: AssignmentGradebook) -> str:
    """Store the course file's due date. Return a sentence if it replaces another."""
    due, stored = snapshot.lateness.due, snapshot.rows.due
    if due is None or due == stored:
        return ""
    gradebook.set_due_date(due)
    if stored is None:
        return ""
    zone = snapshot.course.timezone
    extended = [student for student, rows in snapshot.rows.submissions.items() if rows.extension]
    moved = f" The extensions of {', '.join(extended)} move with it." if extended else ""
    return (
        f"{snapshot.rows.name}: the due date in {COURSE_FILE}, {local_time_text(due, zone)}, "
        f"replaces the gradebook's {local_time_text(stored, zone)}. Change it there, not in "
        f"Formgrader.{moved}"
    )


def catch_up(snapshot: Snapshot, gradebook: AssignmentGradebook, author: str = "") -> None:
    """Bring Formgrader's copies and the history up to date, after a change by `author`.

    With no author, it is for changes that were made outside labproof.
    """
    with gradebook.transaction() as connection:
        copy_scores(snapshot, gradebook)
        record_changes(snapshot, connection, author)


def copy_scores(
    snapshot: Snapshot, gradebook: AssignmentGradebook, students: Iterable[str] | None = None
) -> None:
    """Store the late penalties and the proofs' points of these students, or of all.

    The caller commits.
    """
    for student in snapshot.rows.submissions if students is None else students:
        if student != snapshot.submissions.holder_of(student):
            continue
        stored = snapshot.submission(student).notebooks
        penalties = {}
        notebooks = scores_of(snapshot, student)
        time_is_unknown = rests_on_unknown_time(snapshot, student, notebooks)
        for name, notebook in notebooks.items():
            for cell, score in notebook.cells.items():
                _copy_proof(snapshot, gradebook, stored[name], cell, score)
            penalty = None if time_is_unknown else notebook.late_penalty
            if penalty != stored[name].late_penalty:
                penalties[name] = penalty
        if penalties:
            gradebook.set_penalties(student, penalties)


def _copy_proof(
    snapshot: Snapshot,
    gradebook: AssignmentGradebook,
    stored: SubmittedNotebookRows,
    cell: str,
    score: CellScore,
) -> None:
    if score.proof is None:
        return
    row = stored.grades[cell]
    unreviewed = replace(score.proof, ruling=None, points_by_hand=None)
    automatic = unreviewed.points(snapshot.course.credit, score.max_score)
    if automatic != row.auto_score:
        waits = automatic is None and row.manual_score is None
        gradebook.set_grade(row.id, auto_score=automatic, needs_manual_grade=waits)

    comment = unreviewed.report
    # A decision is worth what its verdict is worth today.
    if score.proof.ruling and score.proof.points_by_hand is None and score.points is not None:
        comment = decision_note(score.points)
        if score.points != row.manual_score:
            gradebook.set_grade(row.id, manual_score=score.points)
    if comment != stored.comments.get(cell, CommentRow()).auto:
        gradebook.set_comment(stored.id, cell, auto_comment=comment)
