"""Writing grades: one connection, and one transaction for each submission."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from nbgrader import api
from sqlalchemy import exists, select
from sqlalchemy.orm import selectinload

from labproof.autograde.scoring import CellGrade
from labproof.errors import LabproofError


@dataclass(frozen=True)
class NotebookGrades:
    cells: Mapping[str, CellGrade]
    flagged: bool = False
    # Cells whose grade by hand was given to an earlier submission.
    outdated: Collection[str] = ()


class Writer:
    """Writes one assignment's rows, as nbgrader's `add_submission` and `SaveAutoGrades` would."""

    def __init__(
        self, gradebook: api.Gradebook, name: str, late_penalties: Any, create_student: bool
    ) -> None:
        try:
            self.assignment = gradebook.find_assignment(name)
        except api.MissingEntry:
            raise LabproofError(
                f"The gradebook has no assignment {name!r}. "
                f"Run `nbgrader generate_assignment {name}` first."
            ) from None
        self._db = gradebook.db()
        self._late_penalties = late_penalties
        self._create_student = create_student
        self._id, self._due = self.assignment.id, self.assignment.duedate
        self._notebooks = {each.id: each.name for each in self.assignment.notebooks}
        self._graded, self._commented = (
            {
                each.id: {cell.id: cell.name for cell in getattr(each, kind) + each.task_cells}
                for each in self.assignment.notebooks
            }
            for kind in ("grade_cells", "solution_cells")
        )

    def scored_students(self) -> set[str]:
        """Those with a score in the gradebook, from whatever grader."""
        query = (
            select(api.SubmittedAssignment.student_id)
            .join(api.SubmittedAssignment.notebooks)
            .join(api.SubmittedNotebook.grades)
            .where(api.SubmittedAssignment.assignment_id == self._id)
            .where(api.Grade.auto_score.is_not(None) | api.Grade.manual_score.is_not(None))
        )
        return set(self._db.scalars(query))

    def enrol(self, student: str) -> None:
        if self._db.scalar(select(exists().where(api.Student.id == student))):
            return
        if not self._create_student:
            raise LabproofError(
                f"The gradebook has no student {student!r}. Run `nbgrader db student add`."
            )
        self._db.add(api.Student(id=student))

    def save(
        self, student: str, timestamp: datetime | None, notebooks: Mapping[str, NotebookGrades]
    ) -> bool:
        """Returns whether any cell is left for a person to grade."""
        self.enrol(student)
        submission = self._find(student) or self._add(student)
        submission.timestamp = timestamp or submission.timestamp
        late = 0.0
        if submission.timestamp and self._due:
            due = self._due + (submission.extension or timedelta())
            late = (submission.timestamp - due).total_seconds()
        for stored in submission.notebooks:
            if result := notebooks.get(self._notebooks[stored.notebook_id]):
                self._fill(stored, result)
                if self._late_penalties:
                    stored.late_submission_penalty = self._penalty(student, stored, late)
        waiting = any(
            grade.auto_score is None and grade.manual_score is None
            for stored in submission.notebooks
            for grade in stored.grades
        )
        self._db.commit()
        return waiting

    def mark_failed(self, student: str) -> None:
        """An older grade is kept, but flagged, so that Formgrader does not show it as settled."""
        self._db.rollback()
        submission = self._find(student)
        for stored in submission.notebooks if submission else ():
            stored.flagged = True
            for grade in stored.grades:
                grade.needs_manual_grade = True
        self._db.commit()

    def _find(self, student: str) -> Any:
        notebooks = selectinload(api.SubmittedAssignment.notebooks)
        query = (
            select(api.SubmittedAssignment)
            .filter_by(assignment_id=self._id, student_id=student)
            .options(
                notebooks.selectinload(api.SubmittedNotebook.grades),
                notebooks.selectinload(api.SubmittedNotebook.comments),
            )
        )
        return self._db.scalars(query).one_or_none()

    def _add(self, student: str) -> Any:
        notebooks = [
            api.SubmittedNotebook(
                notebook_id=notebook,
                grades=[api.Grade(cell_id=cell) for cell in self._graded[notebook]],
                comments=[api.Comment(cell_id=cell) for cell in self._commented[notebook]],
            )
            for notebook in self._notebooks
        ]
        submission = api.SubmittedAssignment(
            assignment_id=self._id, student_id=student, notebooks=notebooks
        )
        self._db.add(submission)
        return submission

    def _fill(self, stored: Any, result: NotebookGrades) -> None:
        stored.flagged = bool(stored.flagged or result.flagged)
        for grade in stored.grades:
            name = self._graded[stored.notebook_id][grade.cell_id]
            if name in result.outdated:
                grade.manual_score = None
            if name in result.cells:
                grade.auto_score = result.cells[name].score
                # As in nbgrader, a regrade asks for a second look at a grade given by hand.
                grade.needs_manual_grade = (
                    grade.manual_score is not None or grade.auto_score is None
                )
        for comment in stored.comments:
            name = self._commented[stored.notebook_id][comment.cell_id]
            if name in result.outdated:
                comment.manual_comment = None
            comment.auto_comment = result.cells.get(name, CellGrade()).comment

    def _penalty(self, student: str, stored: Any, seconds_late: float) -> float | None:
        if seconds_late <= 0:
            return None
        self._db.flush()
        score = float(stored.score)
        penalty = self._late_penalties.late_submission_penalty(student, score, seconds_late)
        return None if penalty is None else min(max(float(penalty), 0.0), score)
