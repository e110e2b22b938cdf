"""Keeping one submission's outcome. Wherever the notebooks ran, only this writes grades.

The record is already `pending`. The gradebook is committed first, then `autograded/` is replaced,
and last the record becomes `graded`. So a kill between any two steps leaves it pending.
"""

from dataclasses import dataclass, replace

from nbgrader.converters import Autograde

from labproof.autograde.grading.course_hooks import run_post_convert_hook
from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.progress import Progress
from labproof.autograde.grading.submission.failures import attempt
from labproof.autograde.grading.submission.publish import publish, withdraw
from labproof.autograde.grading.submission.values import Failed, Scored
from labproof.course.gradebook import AssignmentGradebook, NotebookGrades
from labproof.course.records import GradingState, Record, Records


@dataclass(frozen=True)
class Saver:
    converter: Autograde
    homework: Homework
    gradebook: AssignmentGradebook
    records: Records
    progress: Progress

    def finish(self, outcome: Scored | Failed) -> None:
        if isinstance(outcome, Failed):
            self._save_failure(outcome)
            return
        failed = attempt(self.homework, outcome.student, lambda: self._save(outcome))
        if failed:
            self._save_failure(failed)

    def _save(self, scored: Scored) -> None:
        homework, student = self.homework, scored.student
        earlier = self.records.read(student)
        earlier_fingerprint = earlier.fingerprint if earlier else ""
        grades = scored.grades
        if earlier_fingerprint and earlier_fingerprint != scored.fingerprint:
            grades = _with_decisions_outdated(homework, scored)
        saved = self.gradebook.save(student, scored.timestamp, grades)

        publish(homework, scored)
        self.converter.set_permissions(homework.name, student)

        # After --notebook, the student's other notebooks may still be to do.
        is_partial = homework.lacks_result(student, homework.templates)
        record = Record(
            state=GradingState.PENDING if is_partial else GradingState.GRADED,
            notes=scored.notes,
            verdicts=scored.verdicts,
            fingerprint=scored.fingerprint or earlier_fingerprint,
        )
        self.records.write(student, record)
        run_post_convert_hook(self.converter, homework, student)
        self.progress.set_waiting(homework.name, student, saved.waits_for_a_person)
        self.progress.succeed(student, scored.notes)

    def _save_failure(self, failed: Failed) -> None:
        self.records.reset(failed.student, GradingState.ERROR, (failed.cause,))
        self.gradebook.mark_failed(failed.student)
        withdraw(self.homework, failed.student)
        self.progress.fail(failed.student, failed.cause)


def _with_decisions_outdated(homework: Homework, scored: Scored) -> dict[str, NotebookGrades]:
    """A person's decision on a proof does not hold for other files than those that they saw."""
    grades = {}
    for template in homework.wanted:
        proof_cells = tuple(cell.name for cell in template.proof_cells)
        grades[template.name] = replace(scored.grades[template.name], outdated=proof_cells)
    return grades
