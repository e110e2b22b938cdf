"""Sending proofs of one and the same run to review. Sameness is reported; no one is accused."""

from collections import defaultdict
from dataclasses import replace

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.proofs import proof_grade
from labproof.course.gradebook import AssignmentGradebook
from labproof.course.records import GradingState, Records


def mark_twins(
    homework: Homework, records: Records, writer: AssignmentGradebook
) -> dict[str, bool]:
    """Returns, for each student in the whole class whom it changed, whether they now wait."""
    cells = [cell for template in homework.templates for cell in template.proof_cells]
    if not cells:
        return {}
    graded = {name: record for name, record in records.all() if record.state is GradingState.GRADED}
    owners = defaultdict(set)
    for student, record in graded.items():
        for lab, verdict in record.verdicts.items():
            # A rejected copy takes nothing from the one who made the proof.
            for run in verdict.runs if verdict.accepted else ():
                owners[lab, run].add(student)

    changed = {}
    for student, record in graded.items():
        twins = {}
        for lab, verdict in record.verdicts.items():
            others = {name for run in verdict.runs for name in owners[lab, run]} - {student}
            if verdict.accepted and others:
                twins[lab] = sorted(others)
        if twins != record.twins:
            updated = replace(record, twins=twins)
            for cell in cells:
                if standing := updated.standing_verdicts.get(cell.proof_lab):
                    grade = proof_grade(cell, standing, homework.course)
                    changed[student] = writer.revise(student, cell.name, grade)
            records.write(student, updated)
    return changed
