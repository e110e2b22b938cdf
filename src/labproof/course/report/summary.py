"""The numbers that the report gives for each homework."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from labproof.course.grades import Question, Standing, Status, questions, standings
from labproof.course.grades.grade import grade_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.records import GRADERS_RUN
from labproof.course.report.lost_parts import lost_parts
from labproof.errors import LabproofError
from labproof.labs import find_lab
from labproof.lesson.lab import Speed
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.proof.verdict import Outcome
from labproof.settings import Course

# A proof's backend and figures are the student's word, and must not break a logarithmic axis.
_LONGEST_BACKEND = 40
_SMALLEST_FIGURE = 1e-9
_LARGEST_FIGURE = 1e12


@dataclass(frozen=True)
class ClassSpeeds:
    """How fast one lab ran for the class."""

    label: str
    by_backend: dict[str, list[float]]  # the commonest backend first


@dataclass(frozen=True)
class HomeworkSummary:
    name: str
    max_score: float
    scores: list[float]
    # Each of these counts students.
    statuses: Counter[Status]
    verdicts: Counter[str]
    failed_checks: Counter[str]
    speeds: list[ClassSpeeds]

    @property
    def has_work(self) -> bool:
        """Whether anyone has handed it in. Until then it may not even have been released."""
        return self.statuses.keys() != {Status.MISSING}


def summarise_course(layout: Layout, course: Course) -> list[HomeworkSummary]:
    """Return a summary of each homework: first those in the course file, in its order."""
    rows_by_homework: dict[str, list[Standing]] = {name: [] for name in course.homework or ()}
    for row in standings(layout):
        if not row.excused:
            rows_by_homework.setdefault(row.assignment, []).append(row)
    all_questions = questions(layout)
    summaries = []
    for name, rows in rows_by_homework.items():
        if rows:
            asked = [question for question in all_questions if question.assignment == name]
            summaries.append(_summarise(layout, name, rows, asked))
    return summaries


def _summarise(
    layout: Layout, name: str, rows: list[Standing], asked: list[Question]
) -> HomeworkSummary:
    scored = [row for row in rows if row.status.has_cell_scores]
    snapshot = Snapshot.read(layout, name)
    holders = {row.student: snapshot.submissions.holder_of(row.student) for row in scored}
    failed_checks: Counter[str] = Counter()
    for row in scored:
        autograded = layout.folder("autograded", holders[row.student], name)
        failed_checks.update(_failed_checks(autograded, row, asked))
    return HomeworkSummary(
        name=name,
        max_score=rows[0].max_score,
        scores=[row.score for row in rows if row.score is not None],
        statuses=Counter(row.status for row in rows),
        verdicts=Counter(row.verdict for row in scored if row.verdict),
        failed_checks=failed_checks,
        speeds=_speeds(snapshot, sorted(set(holders.values()))),
    )


def _failed_checks(autograded: Path, row: Standing, asked: list[Question]) -> list[str]:
    """Return each part that the student lost, or the cell's name where a cell names no parts."""
    short_of_full_marks = []
    for question in asked:
        score = question.score_of(row)
        if score is not None and score < question.max_score:
            short_of_full_marks.append(question.name)
    if not short_of_full_marks:
        return []

    parts = lost_parts(autograded)
    checks: list[str] = []
    for cell in short_of_full_marks:
        if cell in parts:
            checks.extend(f"{cell}: {title}" for title in sorted(parts[cell]))
        else:
            checks.append(cell)
    return checks


def _speeds(snapshot: Snapshot, students: list[str]) -> list[ClassSpeeds]:
    proofs_by_lab = defaultdict(list)
    for proof in _accepted_proofs(snapshot, students):
        proofs_by_lab[proof.lab].append(proof)
    speeds = []
    for lab, proofs in proofs_by_lab.items():
        speed = _speed_of(snapshot.layout, snapshot.rows.name, lab)
        if by_backend := _by_backend(proofs, speed.figure):
            speeds.append(ClassSpeeds(speed.label, by_backend))
    return speeds


def _accepted_proofs(snapshot: Snapshot, students: list[str]) -> Iterator[Proof]:
    for student in students:
        for proof in grade_of(snapshot, student).proofs.values():
            # A proof that the homework printed while it was graded has the grader's timings.
            if proof.outcome is Outcome.VERIFIED and proof.alone.source != GRADERS_RUN:
                blocks = find_blocks(proof.alone.lines)
                yield from (block for block in blocks if isinstance(block, Proof))


def _speed_of(layout: Layout, homework: str, lab: str) -> Speed:
    try:
        return find_lab(lab, layout.source(homework)).speed
    except (LabproofError, ModuleNotFoundError):
        # The course's own lab is gone, or does not load here. Its grades stand all the same.
        return Speed()


def _by_backend(proofs: list[Proof], figure: str) -> dict[str, list[float]]:
    values = defaultdict(list)
    for proof in proofs:
        try:
            value = float(proof.measured[figure])
        except (KeyError, ValueError):
            continue
        if _SMALLEST_FIGURE < value < _LARGEST_FIGURE:
            values[proof.backend[:_LONGEST_BACKEND]].append(value)
    commonest_first = sorted(values, key=lambda backend: len(values[backend]), reverse=True)
    return {backend: values[backend] for backend in commonest_first}
