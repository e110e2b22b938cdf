"""One student's grade. The export, feedback, the report and the review page all ask here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.grades.scores import CellScore, NotebookScore, rounded, scores_of
from labproof.course.grades.snapshot import NOT_GRADED, Snapshot
from labproof.course.grades.verdicts import ProofStanding
from labproof.course.hand_in_times import HOW_TO_GIVE_TIMES

# On the feedback for work that waits for a person. A student's start page looks for these words.
NOT_FINAL = "This score is not final."
NOT_MARKED = "An instructor has yet to mark this."


class Status(StrEnum):
    GRADED = "graded"
    REVIEW = "review"  # something waits for a person
    UNGRADED = "ungraded"
    ERROR = "error"
    MISSING = "missing"

    @property
    def has_cell_scores(self) -> bool:
        """Whether the results are current."""
        return self in (Status.GRADED, Status.REVIEW)


@dataclass(frozen=True)
class Grade:
    status: Status
    reasons: Sequence[str]
    notebooks: Mapping[str, NotebookScore] = field(default_factory=dict)  # only if current
    time_is_unknown: bool = False  # so the late penalty may be too high

    @property
    def score(self) -> float | None:
        """The score after any late penalty. Only graded work has one."""
        if self.status is not Status.GRADED:
            return None
        return rounded(sum(notebook.score for notebook in self.notebooks.values()))

    @property
    def late_penalty(self) -> float:
        if self.time_is_unknown:
            return 0.0
        return rounded(sum(each.late_penalty or 0.0 for each in self.notebooks.values()))

    @property
    def proofs(self) -> dict[str, ProofStanding]:
        """By lab."""
        return {
            name.removeprefix(PROOF_PREFIX): cell.proof
            for notebook in self.notebooks.values()
            for name, cell in notebook.cells.items()
            if cell.proof
        }


def grade_of(snapshot: Snapshot, student: str, only: str = "") -> Grade:
    """Work out the student's grade, for the whole assignment or for the notebook `only`."""
    record = snapshot.record(student)
    was_graded = record.results and snapshot.submission(student).notebooks
    if student not in snapshot.submissions and not was_graded:
        return Grade(Status.MISSING, ["Nothing was handed in."])

    names = [only] if only else _notebooks_that_count(snapshot)
    for name in names:
        if reason := snapshot.why_not_current(student, name):
            return _without_a_result(snapshot, student, reason)

    scores = scores_of(snapshot, student)
    notebooks = {name: scores[name] for name in names}
    cells = [cell for notebook in notebooks.values() for cell in notebook.cells.values()]
    reasons = [line for cell in cells if cell.proof for line in cell.proof.reasons]
    waits = what_waits(cells)
    time_is_unknown = rests_on_unknown_time(snapshot, student, notebooks)
    if time_is_unknown:
        waits.append(f"It may be late, and when it was handed in is unknown. {HOW_TO_GIVE_TIMES}")
    reasons += waits
    reasons += [cell.remark for cell in cells if cell.remark]
    for notebook in notebooks.values():
        reasons += [note_on(name, cell) for name, cell in notebook.cells.items() if cell.note]
    reasons += dict.fromkeys(note for name in names for note in record.results[name].notes)
    if group := snapshot.submissions.groups.group_of(student):
        reasons.append(f"This is the grade of {group.id}: {', '.join(group.members)}.")
    if snapshot.inputs.source_warning:
        reasons.append(snapshot.inputs.source_warning)
    if failure := snapshot.current_failure(student):
        reasons.append(f"This result stands, though a regrade failed: {failure.cause}")
    return Grade(Status.REVIEW if waits else Status.GRADED, reasons, notebooks, time_is_unknown)


def note_on(name: str, cell: CellScore) -> str:
    """Return the cell's note as a whole sentence, since the CSV puts all reasons on one line."""
    return f"{name}: {cell.note}{'' if cell.note.endswith(('.', '!', '?')) else '.'}"


def left_without_a_score(counts: Mapping[Status, int]) -> str:
    """Return what to tell an instructor of the work for which no score was sent on."""
    listed = ", ".join(f"{count} {status}" for status, count in counts.items())
    return f"Left without a score: {listed}. `labproof export` says why."


def _notebooks_that_count(snapshot: Snapshot) -> list[str]:
    notebooks = snapshot.rows.notebooks
    return [name for name in notebooks if notebooks[name].graded] or list(notebooks)


def _without_a_result(snapshot: Snapshot, student: str, reason: str) -> Grade:
    if failure := snapshot.current_failure(student):
        return Grade(Status.ERROR, [failure.cause])
    if reason == NOT_GRADED:
        return Grade(Status.UNGRADED, [reason])
    if student not in snapshot.submissions:
        return Grade(Status.UNGRADED, [f"{reason} Put the work back in submitted/, and grade it."])
    return Grade(Status.UNGRADED, [f"{reason} Run `nbgrader autograde {snapshot.rows.name}`."])


def what_waits(cells: Sequence[CellScore]) -> list[str]:
    waiting = [cell for cell in cells if cell.score is None]
    if not waiting:
        return []
    return [f"{len(waiting)} of {len(cells)} graded cells have no score yet."]


def rests_on_unknown_time(
    snapshot: Snapshot, student: str, notebooks: Mapping[str, NotebookScore]
) -> bool:
    """Whether a penalty rests on the time of a download, which only bounds that of handing in."""
    if not any(notebook.late_penalty for notebook in notebooks.values()):
        return False
    if student not in snapshot.submissions:
        return any(result.time_is_a_bound for result in snapshot.record(student).results.values())
    return snapshot.submissions.time_is_a_bound(student)
