"""Grading a notebook's proof cells. This runs in the grader, out of student code's reach."""

from collections.abc import Sequence
from pathlib import Path

from labproof.autograde.scoring import CellGrade
from labproof.autograde.template import CellTemplate
from labproof.autograde.text import plain
from labproof.labs import find_lab
from labproof.proof.evidence import Evidence, read_file
from labproof.proof.judge import judge
from labproof.proof.verdict import Verdict
from labproof.settings import Course


def read_evidence(folder: Path, names: Sequence[str]) -> list[Evidence]:
    return [read_file(folder / name, name) for name in names]


def grade_proof(
    cell: CellTemplate, evidence: Sequence[Evidence], course: Course, student: str
) -> tuple[Verdict, CellGrade]:
    verdict = judge(evidence, find_lab(cell.proof_lab).expected_of(course.identity(student)))
    share = course.credit.get(verdict.outcome)
    comment = f"{verdict.outcome}: " + "\n\n".join(map(plain, verdict.reasons))
    return verdict, CellGrade(None if share is None else share * (cell.points or 0), comment)
