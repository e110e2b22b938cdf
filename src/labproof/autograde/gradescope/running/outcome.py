"""One student's result, divided as Gradescope divides an assignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from labproof.course.brief import Part, brief_of
from labproof.course.grades.grade import grade_of
from labproof.course.grades.rows import PROOF_PREFIX, GradedCell
from labproof.course.grades.scores import rounded
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout


@dataclass(frozen=True)
class Outcome:
    notes: Sequence[str]  # which students may read, like the parts' reasons
    for_staff: Sequence[str]  # which student code may have written
    automatic: Sequence[Part] = ()  # the tests and the proofs
    by_hand: Sequence[Part] = ()  # which are questions of their own in Gradescope
    has_result: bool = False

    @classmethod
    def read(cls, layout: Layout, assignment: str, student: str) -> Self:
        snapshot = Snapshot.read(layout, assignment)
        grade, brief = grade_of(snapshot, student), brief_of(snapshot, student)
        if not grade.status.has_cell_scores:
            return cls(brief.notes, grade.reasons)

        automatic, by_hand = [], []
        # Parts come notebook by notebook, and two notebooks may use one name.
        parts = iter(brief.parts)
        for notebook in grade.notebooks:
            cells = snapshot.rows.notebooks[notebook].graded
            for part in [next(parts) for _ in cells]:
                if is_automatic(part.name, cells[part.name]):
                    automatic.append(part)
                else:
                    by_hand.append(part)
        return cls(brief.notes, grade.reasons, automatic, by_hand, has_result=True)

    @property
    def waiting(self) -> list[Part]:
        """The tests and proofs that the grader left to a person."""
        return [part for part in self.automatic if part.score is None]

    @property
    def has_score(self) -> bool:
        return self.has_result and not self.waiting

    @property
    def points(self) -> float:
        return rounded(sum(part.score or 0.0 for part in self.automatic))

    @property
    def max_points(self) -> float:
        return rounded(sum(part.max_score for part in self.automatic))


def is_automatic(name: str, cell: GradedCell) -> bool:
    return cell.is_test or name.startswith(PROOF_PREFIX)
