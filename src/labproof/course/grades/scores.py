"""What the stored results and marks are worth, cell by cell, whether or not they are current."""

from collections.abc import Mapping
from dataclasses import dataclass

from labproof.course.grades.facts import Facts
from labproof.course.grades.rows import PROOF_PREFIX, CommentRow, GradeRow, SubmittedNotebookRows
from labproof.course.grades.verdicts import ProofStanding, Ruling
from labproof.course.records import LapsedMark, Record
from labproof.proof.verdict import Verdict

_DECIMALS = 6


@dataclass(frozen=True)
class CellScore:
    max_score: float
    points: float | None  # without extra credit; None while it waits for a person
    extra_credit: float = 0.0
    doubt: str = ""  # why it waits, where that is not plain
    proof: ProofStanding | None = None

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


def scores_of(facts: Facts, student: str) -> dict[str, NotebookScore]:
    """Return the score of each notebook for which the gradebook has rows."""
    submission = facts.submission(student)
    record = facts.record(student)
    seconds_late = facts.lateness.seconds_late(submission.timestamp, submission.extension)
    scores = {}
    for name, stored in submission.notebooks.items():
        cells = _cell_scores(facts, student, name, stored)
        given = record.results[name].given_penalty if name in record.results else None
        penalty = facts.lateness.penalty(student, _total(cells), seconds_late, given)
        scores[name] = NotebookScore(cells, None if penalty is None else rounded(penalty))
    return scores


def _total(cells: Mapping[str, CellScore]) -> float:
    return sum((cell.score or 0.0 for cell in cells.values()), start=0.0)


def _cell_scores(
    facts: Facts, student: str, notebook: str, stored: SubmittedNotebookRows
) -> dict[str, CellScore]:
    record = facts.record(student)
    verdicts = record.results[notebook].verdicts if notebook in record.results else {}
    cells = {}
    for name, cell in facts.rows.notebooks[notebook].graded.items():
        row = stored.grades.get(name)
        lab = name.removeprefix(PROOF_PREFIX)
        if row is None:
            cells[name] = CellScore(cell.max_score, None)
        elif name.startswith(PROOF_PREFIX) and lab in verdicts:
            has_twin = any(facts.twins.of(student, lab, verdicts[lab]))
            comment = stored.comments.get(name, CommentRow())
            proof = _proof_standing(verdicts[lab], has_twin, row, comment, record)
            cells[name] = _proof_score(name, cell.max_score, row, proof, facts.course.credit)
        else:
            cells[name] = _plain_score(name, cell.max_score, row, record.lapsed.get(row.id))
    return cells


def _proof_standing(
    verdict: Verdict, has_twin: bool, row: GradeRow, comment: CommentRow, record: Record
) -> ProofStanding:
    if row.manual_score is None:
        return ProofStanding(verdict, has_twin)
    ruling = Ruling.in_comment(comment.manual)
    follows_the_ruling = ruling and row.manual_score in record.decided.get(row.id, ())
    points_by_hand = None if follows_the_ruling else row.manual_score
    return ProofStanding(verdict, has_twin, ruling, points_by_hand)


def _proof_score(
    name: str, max_score: float, row: GradeRow, proof: ProofStanding, credit: Mapping[str, float]
) -> CellScore:
    points = proof.points(credit, max_score)
    if proof.points_by_hand is not None and proof.points_by_hand > max_score:
        doubt = _too_high(name, proof.points_by_hand, max_score)
        return CellScore(max_score, None, doubt=doubt, proof=proof)
    return CellScore(max_score, points, row.extra_credit or 0.0, proof=proof)


def _plain_score(
    name: str, max_score: float, row: GradeRow, lapsed: LapsedMark | None
) -> CellScore:
    if row.manual_score is None and lapsed:
        comment = f" Its comment was “{lapsed.comment}”." if lapsed.comment else ""
        doubt = f"The answer to {name} has changed since it was given {lapsed.points:g} by hand."
        return CellScore(max_score, None, doubt=doubt + comment)
    if row.manual_score is not None and row.manual_score > max_score:
        return CellScore(max_score, None, doubt=_too_high(name, row.manual_score, max_score))
    points = row.auto_score if row.manual_score is None else row.manual_score
    return CellScore(max_score, points, row.extra_credit or 0.0)


def _too_high(name: str, points: float, max_score: float) -> str:
    return (
        f"{name} was given {points:g} by hand, and is worth {max_score:g}. "
        "Mark it again; a bonus goes under extra credit."
    )
