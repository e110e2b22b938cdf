"""Keeping one submission's outcome. Wherever the notebooks ran, only this writes results.

Nothing is touched until there is an outcome. A result counts only when its record agrees with the
gradebook, and the record gets it last. So a kill at any point leaves the earlier result, if that is
still current, or else none.
"""

import math
from dataclasses import dataclass, field, replace
from datetime import timedelta

from nbgrader.converters import Autograde

from labproof.autograde.grading.course_hooks import run_post_convert_hook, run_pre_convert_hook
from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.marks import Regrade
from labproof.autograde.grading.progress import Progress
from labproof.autograde.grading.submission.failures import attempt
from labproof.autograde.grading.submission.publish import publish, withdraw
from labproof.autograde.grading.submission.values import Failed, Scored
from labproof.autograde.notebook.answers import Files
from labproof.course.gradebook import AssignmentGradebook
from labproof.course.grades.lateness import penalty_by
from labproof.course.grades.rows import SubmissionRows
from labproof.course.grades.snapshot import Snapshot
from labproof.course.records import Failure, MadeFrom, Record, Records, Result, WrittenRow


@dataclass(frozen=True)
class Saver:
    converter: Autograde
    homework: Homework
    snapshot: Snapshot  # from before this run
    gradebook: AssignmentGradebook
    progress: Progress
    # Of each student who is being graded.
    _made_from: dict[str, MadeFrom] = field(default_factory=dict)
    _file_hashes: dict[str, dict[str, str]] = field(default_factory=dict)

    def begin(self, student: str) -> None:
        """Note what the student's result will be made from.

        That comes before their files are copied, so a change at any later time shows.
        """
        run_pre_convert_hook(self.converter, self.homework, student)
        self._note_inputs(student)

    def save(self, outcome: Scored | Failed) -> None:
        """Keep an outcome that the caller knows to be made from the files as they are now."""
        if isinstance(outcome, Scored):
            self._note_inputs(outcome.student)
        self.finish(outcome)

    def _note_inputs(self, student: str) -> None:
        submissions, inputs = self.homework.submissions, self.snapshot.inputs
        self._made_from[student] = inputs.made_from(submissions, student)
        self._file_hashes[student] = inputs.file_hashes(submissions.folder(student))

    def finish(self, outcome: Scored | Failed) -> None:
        student = outcome.student
        made_from = self._made_from.pop(student, None) or self.snapshot.made_from(student)
        files = self._file_hashes.pop(student, {})
        if isinstance(outcome, Failed):
            self._save_failure(outcome, made_from)
            return
        failed = attempt(self.homework, student, lambda: self._save(outcome, made_from, files))
        if failed:
            self._save_failure(failed, made_from)

    @property
    def _records(self) -> Records:
        return Records(self.homework.layout, self.homework.name)

    def _record_of(self, student: str) -> Record:
        stored = self._records.read(student)
        return stored if isinstance(stored, Record) else Record()

    def _save(self, scored: Scored, made_from: MadeFrom, files: Files) -> None:
        homework, student = self.homework, scored.student
        rows = self.gradebook.rows_of(student)
        earlier = self._record_of(student)
        plan = Regrade(
            homework,
            self.snapshot.inputs,
            scored,
            made_from=made_from,
            file_hashes=files,
            record=earlier,
            rows=rows,
        ).plan()
        self._records.write(student, plan.record)

        # Or Formgrader could show the earlier answer above the new one's row.
        for member in homework.submissions.members_of(student):
            withdraw(homework, member)
        self.gradebook.save(student, scored.timestamp, scored.grades, plan.changes)
        self._set_penalties(scored, rows)
        publish(homework, scored, stamp=made_from.digest)
        self.converter.set_permissions(homework.name, student)
        run_post_convert_hook(self.converter, homework, student)

        # Read again, since a course's own preprocessors and hook may have changed the grades.
        saved = self.gradebook.rows_of(student)
        results = {name: self._result(scored, made_from, saved, name) for name in scored.grades}
        record = replace(plan.record, results={**earlier.results, **results}, failure=None)
        self._records.write(student, record)
        self.progress.succeed(student, scored.notes)

    def _set_penalties(self, scored: Scored, rows: SubmissionRows) -> None:
        """Store them as nbgrader does, with this run's own plugin, which a flag may have set."""
        policy = self.snapshot.course.late or self.homework.preprocessors.late_penalties
        handed_in = scored.timestamp or rows.timestamp
        seconds_late = self.snapshot.lateness.seconds_late(handed_in, self._extension(scored, rows))
        if policy is None or not seconds_late:
            return
        stored = self.gradebook.rows_of(scored.student).notebooks
        penalties = {
            name: penalty_by(policy, scored.student, stored[name].points, seconds_late)
            for name in scored.grades
        }
        self.gradebook.set_penalties(scored.student, penalties)
        self.gradebook.commit()

    def _extension(self, scored: Scored, rows: SubmissionRows) -> timedelta | None:
        is_accommodated = scored.student in self.snapshot.rules.accommodations
        if is_accommodated or self.homework.submissions.groups.group_of(scored.student):
            return self.snapshot.extension_of(scored.student)
        return rows.extension

    def _result(
        self, scored: Scored, made_from: MadeFrom, saved: SubmissionRows, name: str
    ) -> Result:
        notebook = saved.notebooks[name]
        template = next(each for each in self.homework.wanted if each.name == name)
        lateness = self.snapshot.lateness
        seconds_late = lateness.seconds_late(saved.timestamp, self._extension(scored, saved))
        by_the_files = lateness.penalty(scored.student, notebook.points, seconds_late) or 0.0
        stored_penalty = notebook.late_penalty or 0.0
        group = self.homework.submissions.groups.group_of(scored.student)
        return Result(
            made_from=made_from,
            rows={
                cell: WrittenRow(row.id, row.auto_score) for cell, row in notebook.grades.items()
            },
            handed_in=saved.timestamp if scored.timestamp else None,
            notes=scored.notes,
            verdicts={
                cell.proof_lab: scored.verdicts[cell.proof_lab] for cell in template.proof_cells
            },
            file_name=scored.file_names.get(name, ""),
            is_stamped=name in scored.notebooks,
            given_penalty=None if math.isclose(stored_penalty, by_the_files) else stored_penalty,
            time_is_a_bound=self.homework.submissions.time_is_a_bound(scored.student),
            attempt=scored.attempt,
            open_notes=scored.open_notes,
            members=group.members if group else (),
        )

    def _save_failure(self, failed: Failed, made_from: MadeFrom) -> None:
        student = failed.student
        failure = Failure(made_from, failed.cause, failed.is_open)
        self._records.write(student, replace(self._record_of(student), failure=failure))
        names = [template.name for template in self.homework.wanted]
        self.gradebook.mark_failed(student, names)
        if any(self.snapshot.why_not_current(student, name) for name in names):
            self.progress.fail(student, failed.cause)
        else:
            self.progress.fail(student, f"{failed.cause} The earlier result stands.")
