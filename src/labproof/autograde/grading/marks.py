"""Which of a person's marks still hold when a new result is saved.

A row of the gradebook keeps its id, and its mark, for as long as the student's answer is the same.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from nbformat import NotebookNode
from nbgrader.api import new_uuid

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.submission.publish import without_notes
from labproof.autograde.grading.submission.values import Scored
from labproof.autograde.notebook.answers import Files, answer_to, proof_in
from labproof.autograde.notebook.read import read_notebook
from labproof.autograde.notebook.template import CellTemplate, Template
from labproof.course.gradebook import RowChange
from labproof.course.grades.inputs import Inputs
from labproof.course.grades.rows import CommentRow, GradeRow, SubmissionRows
from labproof.course.layout import RECEIPTS
from labproof.course.records import STAMP_KEY, Answer, LapsedMark, MadeFrom, Record
from labproof.errors import LabproofError
from labproof.settings import COURSE_FILE


@dataclass(frozen=True)
class RowPlan:
    changes: Mapping[str, Mapping[str, RowChange]]  # by notebook and cell
    record: Record  # the earlier one, knowing each new row's answer and the marks that lapse


@dataclass(frozen=True)
class Regrade:
    """A student's new result, beside what was stored before it."""

    homework: Homework
    inputs: Inputs
    scored: Scored
    made_from: MadeFrom
    file_hashes: Files
    record: Record
    rows: SubmissionRows

    def plan(self) -> RowPlan:
        answers = dict(self.record.answers)
        lapsed = dict(self.record.lapsed)
        changes: dict[str, dict[str, RowChange]] = {}
        for template in self.homework.wanted:
            changes[template.name] = {}
            for cell in template.cells.values():
                if cell.points is None:
                    continue
                answer = self._answer(template, cell)
                change, lapsed_mark = self._change(template, cell, answer)
                changes[template.name][cell.name] = change
                answers[change.new_id] = answer
                if lapsed_mark:
                    lapsed[change.new_id] = lapsed_mark
        return RowPlan(changes, replace(self.record, answers=answers, lapsed=lapsed))

    def _change(
        self, template: Template, cell: CellTemplate, answer: Answer
    ) -> tuple[RowChange, LapsedMark | None]:
        stored = self.rows.notebooks.get(template.name)
        row = stored.grades.get(cell.name) if stored else None
        if stored is None or row is None:
            return RowChange(new_uuid()), None
        lapsed = self.record.lapsed.get(row.id)
        is_same = self._is_same_answer(template, cell, row, answer)
        # A student whose proof was refused may have added a better one, which a person must see.
        rivals = self.record.answers.get(row.id, answer).rivals
        has_new_rival = row.manual_score == 0 and rivals != answer.rivals
        if is_same and not has_new_rival:
            return RowChange(row.id, waits=lapsed is not None and lapsed.waits), None

        waits = is_same or not cell.proof_lab
        is_marked = row.manual_score is not None or row.extra_credit is not None
        if is_marked:
            comment = stored.comments.get(cell.name, CommentRow()).manual
            lapsed = LapsedMark(row.points, comment or "", waits)
        elif not waits:
            lapsed = None
        return RowChange(new_uuid(), clears_mark=is_marked, waits=bool(lapsed) and waits), lapsed

    def _is_same_answer(
        self, template: Template, cell: CellTemplate, row: GradeRow, answer: Answer
    ) -> bool:
        # After a backup is restored, Formgrader shows the last result's answer above an older
        # row. So a mark may have been given to either.
        last_result = self.record.results.get(template.name)
        last_row = last_result.rows.get(cell.name) if last_result else None
        if last_row and not answer.is_same_as(self.record.answers.get(last_row.id, answer)):
            return False
        if row.id in self.record.answers:
            return answer.is_same_as(self.record.answers[row.id])
        if row.manual_score is None and row.extra_credit is None:
            return False  # there is nothing to keep
        return self._was_shown(template, cell)

    def _answer(self, template: Template, cell: CellTemplate) -> Answer:
        was_handed_in = template.name in self.scored.file_names
        notebook = self.scored.notebooks[template.name] if was_handed_in else NotebookNode(cells=[])
        if cell.proof_lab:
            verdict = self.scored.verdicts[cell.proof_lab]
            return proof_in(cell, notebook, template, self._files, verdict)
        return answer_to(cell, notebook, template, self._files)

    @cached_property
    def _files(self) -> Files:
        given = (*RECEIPTS, COURSE_FILE)
        return {name: digest for name, digest in self.file_hashes.items() if name not in given}

    def _was_shown(self, template: Template, cell: CellTemplate) -> bool:
        """Whether `autograded/` has the same answer, for a mark on a row that no record knows.

        Such rows come from the first release or stock nbgrader, or their record was lost.
        """
        last_result = self.record.results.get(template.name)
        if last_result:
            is_same_work = last_result.made_from.work == self.made_from.work
        else:
            is_same_work = self.rows.timestamp == self.scored.timestamp
        folder = self.homework.autograded_folder(self.scored.student)
        try:
            shown = without_notes(read_notebook(folder / template.file_name))
        except (OSError, LabproofError):
            return is_same_work
        if STAMP_KEY in shown.metadata:  # its record was lost
            is_same_work = shown.metadata[STAMP_KEY] == self.made_from.digest
        if cell.proof_lab or template.name not in self.scored.file_names:
            return is_same_work

        files = dict(self._files)
        if not is_same_work:
            earlier = self.inputs.file_hashes(folder)
            own = [name for name in files if name not in self.homework.instructors_files]
            files |= {name: earlier.get(name, "") for name in own}
        return answer_to(cell, shown, template, files) == self._answer(template, cell)
