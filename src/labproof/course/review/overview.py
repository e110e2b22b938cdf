"""Where each student of the class stands in one homework."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from labproof.course.grades.grade import Grade, Status, note_on, what_waits
from labproof.course.grades.snapshot import NOT_GRADED
from labproof.course.review.board import Board

# A student has one of the first six, and perhaps the last two as well.
TAGS = ("graded", "waiting", "failed", "ungraded", "missing", "excused", "late", "alike")
_TAG_OF = {
    Status.GRADED: "graded",
    Status.REVIEW: "waiting",
    Status.ERROR: "failed",
    Status.UNGRADED: "ungraded",
    Status.MISSING: "missing",
}
_MOST_URGENT_FIRST = ("failed", "ungraded", "waiting", "missing", "graded", "excused")


@dataclass(frozen=True)
class StudentRow:
    id: str
    name: str
    holder: str
    state: str
    score: float | None
    late_by: str
    late_penalty: float
    is_alike: bool
    reasons: list[str]

    @property
    def tags(self) -> list[str]:
        extras = {"late": bool(self.late_by), "alike": self.is_alike}
        return [self.state, *(tag for tag, holds in extras.items() if holds)]


def class_rows(board: Board, alike: Collection[str] = ()) -> list[StudentRow]:
    """Return a row for each student who has not been dropped, those who need a person first."""
    rows = [_row(board, student, alike) for student in board.snapshot.students]
    return sorted(rows, key=lambda row: _MOST_URGENT_FIRST.index(row.state))


def counts_of(rows: Collection[StudentRow]) -> dict[str, int]:
    counts = dict.fromkeys(TAGS, 0)
    for row in rows:
        for tag in row.tags:
            counts[tag] += 1
    return counts


def short_span_text(span: timedelta) -> str:
    """Return its two largest units, such as 1 d 3 h."""
    hours, seconds = divmod(span.seconds, 3600)
    minutes, seconds = divmod(seconds, 60)
    if span.days:
        parts = {"d": span.days, "h": hours}
    elif hours or minutes:
        parts = {"h": hours, "min": minutes}
    else:
        parts = {"s": max(seconds, 1)}
    return " ".join(f"{number} {unit}" for unit, number in parts.items() if number)


def _row(board: Board, student: str, alike: Collection[str]) -> StudentRow:
    snapshot = board.snapshot
    holder = snapshot.submissions.holder_of(student)
    grade = board.grade(student)
    is_excused = snapshot.is_excused(student)
    return StudentRow(
        id=student,
        name=board.student(student).full_name,
        holder=holder,
        state="excused" if is_excused else _TAG_OF[grade.status],
        score=None if is_excused else grade.score,
        late_by="" if is_excused else _late_by(board, student, grade),
        late_penalty=grade.late_penalty,
        is_alike=holder in alike,
        reasons=[] if is_excused else _reasons(grade, snapshot.rows.name),
    )


def _late_by(board: Board, student: str, grade: Grade) -> str:
    submission = board.snapshot.submission(student)
    seconds = board.snapshot.lateness.seconds_late(submission.timestamp, submission.extension)
    if not seconds or not grade.status.has_cell_scores:  # the time may be that of earlier work
        return ""
    span = short_span_text(timedelta(seconds=seconds))
    return f"at most {span}" if board.snapshot.submissions.time_is_a_bound(student) else span


def _reasons(grade: Grade, assignment: str) -> list[str]:
    """A proof's reasons are on its own screen, and the row's links say which cells wait."""
    if grade.status is Status.MISSING:
        return []
    on_proofs = {line for proof in grade.proofs.values() for line in proof.reasons}
    named = [each for notebook in grade.notebooks.values() for each in notebook.cells.items()]
    voided = [note_on(name, cell) for name, cell in named if cell.is_void]
    shown_elsewhere = {*on_proofs, *voided, *what_waits([cell for _, cell in named])}
    reasons = [line for line in grade.reasons if line not in shown_elsewhere]
    if reasons == [NOT_GRADED]:
        return [f"{NOT_GRADED} Run `nbgrader autograde {assignment}`."]
    rejected = [proof for proof in grade.proofs.values() if proof.outcome == "rejected"]
    return [f"Proof: {proof.reasons[0]}" for proof in rejected] + reasons
