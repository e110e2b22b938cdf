"""Sending proofs of one and the same run to review. Sameness is reported; no one is accused."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.submission.proofs import proof_grade
from labproof.course.gradebook import AssignmentGradebook, Saved
from labproof.course.records import GradingState, Record, Records
from labproof.proof.verdict import Outcome

# The students whose proof shows a run and is not rejected, by lab and by that run's mark.
_Owners = Mapping[tuple[str, str], set[str]]


def mark_twins(
    homework: Homework, records: Records, gradebook: AssignmentGradebook
) -> dict[str, Saved]:
    """Compare the whole class, and regrade the proof of each student whose twins have changed.

    Returns those students.
    """
    cells = [cell for template in homework.templates for cell in template.proof_cells]
    if not cells:
        return {}
    graded = {
        student: record for student, record in records.all() if record.state is GradingState.GRADED
    }
    owners = _owners_of_runs(graded)

    changed = {}
    for student, record in graded.items():
        twins = _twins_of(student, record, owners)
        if twins == record.twins:
            continue
        updated = replace(record, twins=twins)
        for cell in cells:
            if verdict := updated.standing_verdicts.get(cell.proof_lab):
                grade = proof_grade(cell, verdict, homework.course)
                changed[student] = gradebook.revise(student, cell.name, grade)
        records.write(student, updated)
    return changed


def _owners_of_runs(records: Mapping[str, Record]) -> _Owners:
    owners = defaultdict(set)
    for student, record in records.items():
        for lab, verdict in record.verdicts.items():
            if verdict.outcome is Outcome.REJECTED:
                continue  # a rejected copy takes nothing from the one who made the proof
            for run in verdict.runs:
                owners[lab, run].add(student)
    return owners


def _twins_of(student: str, record: Record, owners: _Owners) -> dict[str, list[str]]:
    """Return, by lab, the other students who have one of this student's runs."""
    twins = {}
    for lab, verdict in record.verdicts.items():
        if not verdict.accepted:
            continue
        others = {owner for run in verdict.runs for owner in owners[lab, run]} - {student}
        if others:
            twins[lab] = sorted(others)
    return twins
