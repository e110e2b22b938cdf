"""One student's scores in one assignment, with what they rest on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from pydantic import TypeAdapter

from labproof.course.grades.grade import rests_on_unknown_time
from labproof.course.grades.rows import GradeRow
from labproof.course.grades.scores import CellScore, rounded, scores_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.history.rules import CellKey
from labproof.course.records import MadeFrom


@dataclass(frozen=True)
class ByHand:
    """What a person has given one cell."""

    points: float | None = None
    extra_credit: float = 0.0
    accepted: bool | None = None  # a proof, on review


@dataclass(frozen=True)
class CellTally:
    score: float | None  # None while it waits for a person
    by_hand: ByHand = ByHand()
    verdict: str = ""
    is_void: bool = False


@dataclass(frozen=True)
class NotebookTally:
    made_from: MadeFrom
    cells: Mapping[str, CellTally]


@dataclass(frozen=True)
class Tally:
    notebooks: Mapping[str, NotebookTally] = field(default_factory=dict)  # those with a result
    late_penalty: float | None = 0.0  # None if the time of handing in is unknown
    handed_in: datetime | None = None
    due: datetime | None = None  # the student's own
    late_policy: str = ""  # the course file's, only to be compared
    group: tuple[str, ...] = ()

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> Self:
        tally: Self = _ADAPTER.validate_python(facts)  # type: ignore[assignment]
        return tally

    def as_facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = _ADAPTER.dump_python(self, mode="json", exclude_defaults=True)
        return facts

    def cells(self) -> Iterator[tuple[CellKey, CellTally]]:
        for notebook_name, notebook in self.notebooks.items():
            for name, cell in notebook.cells.items():
                yield CellKey(notebook_name, name), cell

    @property
    def points(self) -> float:
        """The points so far, after any late penalty."""
        earned = sum(cell.score or 0.0 for _, cell in self.cells())
        return rounded(max(earned - (self.late_penalty or 0.0), 0.0))

    @property
    def waits(self) -> bool:
        return self.late_penalty is None or any(cell.score is None for _, cell in self.cells())

    def is_same_as(self, other: "Tally") -> bool:
        """Whether the history needs no entry for the step from one to the other."""
        is_due_alike = (self.due, self.late_penalty) == (other.due, other.late_penalty)
        return is_due_alike and self.notebooks == other.notebooks


_ADAPTER = TypeAdapter(Tally)


def tally_of(snapshot: Snapshot, student: str) -> Tally | None:
    """Return what the stored results are worth, whether or not they are current.

    Return None if the gradebook and the record disagree, as after a kill or a restored backup.
    """
    results = snapshot.record(student).results
    if not results:
        return Tally()
    if not all(snapshot.holds_result(student, name) for name in results):
        return None
    submission = snapshot.submission(student)
    scores = {name: each for name, each in scores_of(snapshot, student).items() if name in results}
    notebooks = {}
    for name, notebook in scores.items():
        rows = submission.notebooks[name].grades
        cells = {cell: _cell(score, rows.get(cell)) for cell, score in notebook.cells.items()}
        notebooks[name] = NotebookTally(results[name].made_from, cells)
    penalty = rounded(sum(notebook.late_penalty or 0.0 for notebook in scores.values()))
    group = snapshot.submissions.groups.group_of(student)
    return Tally(
        notebooks=notebooks,
        late_penalty=None if rests_on_unknown_time(snapshot, student, scores) else penalty,
        handed_in=submission.timestamp,
        due=snapshot.due_for(student),
        late_policy=str(snapshot.course.late or ""),
        group=group.members if group else (),
    )


def _cell(score: CellScore, row: GradeRow | None) -> CellTally:
    if score.is_void or row is None:
        return CellTally(score.score, is_void=score.is_void)
    if score.proof is None:
        return CellTally(score.score, ByHand(row.manual_score, score.extra_credit))
    ruling = score.proof.ruling
    accepted = ruling.accept if ruling else None
    by_hand = ByHand(score.proof.points_by_hand, score.extra_credit, accepted)
    return CellTally(score.score, by_hand, score.proof.outcome.value)
