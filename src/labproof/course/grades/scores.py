"""What the stored results and marks are worth, cell by cell, whether or not they are current."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from labproof.course.grades.rows import PROOF_PREFIX, CommentRow, GradeRow, SubmittedNotebookRows
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.verdicts import ProofStanding, Ruling, decision_note
from labproof.course.history.rules import CellKey

_DECIMALS = 6


@dataclass(frozen=True)
class CellScore:
    max_score: float
    points: float | None  # without extra credit; None while it waits for a person
    extra_credit: float = 0.0
    remark: str = ""  # on a mark by hand that does not count
    proof: ProofStanding | None = None
    note: str = ""  # for the student, in plain text: why it was adjusted or voided
    instructors_comment: str = ""  # for the student, in Markdown: on a test that a person marked
    is_void: bool = False

    @property
    def score(self) -> float | None:
        return None if self.points is None else rounded(self.points + self.extra_credit)


@dataclass(frozen=True)
class NotebookScore:
    cells: Mapping[str, CellScore]
    late_penalty: float | None

    @property
    def score(self) -> float:
        """The points so far, after the penalty."""
        return rounded(max(_total(self.cells) - (self.late_penalty or 0.0), 0.0))


def rounded(points: float) -> float:
    """Drop the noise of binary fractions, as in 3.8000000000000003."""
    return round(float(points), _DECIMALS)


def points_text(score: float | None) -> str:
    return "not marked" if score is None else f"{score:g}"


def scores_of(snapshot: Snapshot, student: str) -> dict[str, NotebookScore]:
    """Return the score of each notebook for which the gradebook has rows."""
    student = snapshot.submissions.holder_of(student)
    submission = snapshot.submission(student)
    record = snapshot.record(student)
    seconds_late = snapshot.lateness.seconds_late(submission.timestamp, submission.extension)
    scores = {}
    for name, stored in submission.notebooks.items():
        cells = _cell_scores(snapshot, student, name, stored)
        given = record.results[name].given_penalty if name in record.results else None
        penalty = snapshot.lateness.penalty(student, _total(cells), seconds_late, given)
        scores[name] = NotebookScore(cells, None if penalty is None else rounded(penalty))
    return scores


def _total(cells: Mapping[str, CellScore]) -> float:
    return sum((cell.score or 0.0 for cell in cells.values()), start=0.0)


def _cell_scores(
    snapshot: Snapshot, student: str, notebook: str, stored: SubmittedNotebookRows
) -> dict[str, CellScore]:
    record = snapshot.record(student)
    verdicts = record.results[notebook].verdicts if notebook in record.results else {}
    cells = {}
    for name, cell in snapshot.rows.notebooks[notebook].graded.items():
        row = stored.grades.get(name)
        lab = name.removeprefix(PROOF_PREFIX)
        if reason := snapshot.rules.voided.get(CellKey(notebook, name)):
            voided = f"Voided for everyone: {reason}"
            cells[name] = CellScore(max_score=0.0, points=0.0, note=voided, is_void=True)
            continue
        if row is None:
            cells[name] = CellScore(cell.max_score, None)
            continue
        lapsed = record.lapsed.get(row.id) if row.manual_score is None else None
        proof = None
        points = row.auto_score if row.manual_score is None else row.manual_score
        if name.startswith(PROOF_PREFIX) and lab in verdicts:
            unmarked = ProofStanding(
                alone=verdicts[lab],
                has_twin=any(snapshot.twins.of(student, lab, verdicts[lab])),
                changed_since_refused=row.id in record.lapsed and record.lapsed[row.id].waits,
            )
            proof = _with_mark(unmarked, row, stored.comments.get(name, CommentRow()))
            points = proof.points(snapshot.course.credit, cell.max_score)

        remark = lapsed.sentence(name) if lapsed else ""
        if lapsed and lapsed.waits:
            points = None
        elif points is not None and row.manual_score is not None and points > cell.max_score:
            remark = _too_high(name, points, cell.max_score)
            points = None
        cells[name] = CellScore(cell.max_score, points, row.extra_credit or 0.0, remark, proof)
        if note := snapshot.note_on(row):
            cells[name] = replace(cells[name], note=note.text, instructors_comment=note.comment)
    return cells


def _with_mark(proof: ProofStanding, row: GradeRow, comment: CommentRow) -> ProofStanding:
    if row.manual_score is None:
        return proof
    ruling = Ruling.in_comment(comment.manual)
    if ruling and comment.auto == decision_note(row.manual_score):
        return replace(proof, ruling=ruling)
    return replace(proof, ruling=ruling, points_by_hand=row.manual_score)


def _too_high(name: str, points: float, max_score: float) -> str:
    return (
        f"{name} was given {points:g} by hand, and is worth {max_score:g}. "
        "Mark it again; a bonus goes under extra credit."
    )
