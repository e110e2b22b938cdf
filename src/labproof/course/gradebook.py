"""Writing grades: one connection, and one transaction for each submission."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import exists, select
from sqlalchemy.orm import selectinload

from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.settings import Course, find_course

# A cell whose grade id is this prefix and a lab's name is graded by that lab's proof.
PROOF_PREFIX = "labproof-"


@dataclass(frozen=True)
class CellGrade:
    """`score` is None where a person must give it."""

    score: float | None = None
    comment: str | None = None
    note: str = ""


@dataclass(frozen=True)
class NotebookGrades:
    cells: Mapping[str, CellGrade]
    flagged: bool = False
    # Cells whose grade by hand was given to an earlier submission.
    outdated: tuple[str, ...] = ()


class AssignmentGradebook:
    """Writes one assignment's rows, as nbgrader's `add_submission` and `SaveAutoGrades` would."""

    def __init__(
        self,
        gradebook: api.Gradebook,
        name: str,
        course: Course,
        late_penalties: Any,
        create_student: bool,
    ) -> None:
        """The course file's due date and late policy, where it has them, rule over nbgrader's."""
        try:
            self.assignment = gradebook.find_assignment(name)
        except api.MissingEntry:
            raise LabproofError(
                f"The gradebook has no assignment {name!r}. "
                f"Run `nbgrader generate_assignment {name}` first."
            ) from None
        self._db = gradebook.db()
        self._late_penalties = course.late or late_penalties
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
        if (due := (course.homework or {}).get(name)) and due != self._due:
            self.assignment.duedate = self._due = due
            self.refresh_penalties()

    @classmethod
    def of(cls, gradebook: api.Gradebook, name: str, layout: Layout) -> Self:
        """For use outside `nbgrader autograde`."""
        penalties = AssignLatePenalties(config=layout.config)
        penalties.init_plugin()
        return cls(gradebook, name, find_course(layout.root), penalties.plugin_inst, False)

    def refresh_penalties(self) -> None:
        for submission in self.assignment.submissions:
            for stored in submission.notebooks:
                self._apply_late_penalty(submission, stored)
        self._db.commit()

    def extend(self, student: str, until: datetime) -> None:
        """nbgrader keeps an extension in the submission, which is made here if need be."""
        self._enrol(student)
        submission = self._find(student) or self._add(student)
        submission.extension = until - self._due
        for stored in submission.notebooks:
            self._apply_late_penalty(submission, stored)
        self._db.commit()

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

    def _enrol(self, student: str) -> None:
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
        self._enrol(student)
        submission = self._find(student) or self._add(student)
        submission.timestamp = timestamp or submission.timestamp
        for stored in submission.notebooks:
            if result := notebooks.get(self._notebooks[stored.notebook_id]):
                self._fill(stored, result)
                self._apply_late_penalty(submission, stored)
        return self._commit(submission)

    def revise(self, student: str, cell: str, revised: CellGrade) -> bool:
        """Change one answer's automatic grade. Returns as `save` does."""
        submission, stored, grade, comment = self._answer(student, cell)
        grade.auto_score, comment.auto_comment = revised.score, revised.comment
        grade.needs_manual_grade = grade.auto_score is None and grade.manual_score is None
        self._apply_late_penalty(submission, stored)
        return self._commit(submission)

    def decide(self, student: str, cell: str, share: float, said: str) -> None:
        """Grade one answer by hand, as Formgrader would."""
        submission, stored, grade, comment = self._answer(student, cell)
        grade.manual_score, comment.manual_comment = share * grade.max_score, said
        grade.needs_manual_grade = False
        self._apply_late_penalty(submission, stored)
        self._commit(submission)

    def decision(self, student: str, cell: str) -> str:
        *_, grade, comment = self._answer(student, cell)
        if grade.manual_score is None:
            return ""
        return str(comment.manual_comment or f"Given {grade.manual_score:g} by hand.")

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

    def _answer(self, student: str, cell: str) -> tuple[Any, Any, Any, Any]:
        submission = self._find(student)
        for stored in submission.notebooks if submission else ():
            graded, commented = (
                self._graded[stored.notebook_id],
                self._commented[stored.notebook_id],
            )
            for grade in stored.grades:
                if graded[grade.cell_id] == cell:
                    comment = next(c for c in stored.comments if commented[c.cell_id] == cell)
                    return submission, stored, grade, comment
        raise LabproofError(f"The gradebook has no {cell} for {student}. Grade them with --force.")

    def _commit(self, submission: Any) -> bool:
        grades = [grade for stored in submission.notebooks for grade in stored.grades]
        waiting = any(grade.auto_score is None and grade.manual_score is None for grade in grades)
        self._db.commit()
        return waiting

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
                if grade.manual_score is None:
                    grade.needs_manual_grade = grade.auto_score is None
                else:  # nbgrader asks for a second look, but a decision on a proof stands
                    grade.needs_manual_grade = not name.startswith(PROOF_PREFIX)
        for comment in stored.comments:
            name = self._commented[stored.notebook_id][comment.cell_id]
            if name in result.outdated:
                comment.manual_comment = None
            comment.auto_comment = result.cells.get(name, CellGrade()).comment

    def _apply_late_penalty(self, submission: Any, stored: Any) -> None:
        if not self._late_penalties:
            return
        stored.late_submission_penalty = None
        if not (submission.timestamp and self._due):
            return
        late = submission.timestamp - self._due - (submission.extension or timedelta())
        if late > timedelta():
            self._db.flush()
            score, student = float(stored.score), submission.student_id
            plugin = self._late_penalties.late_submission_penalty
            if (penalty := plugin(student, score, late.total_seconds())) is not None:
                stored.late_submission_penalty = min(max(float(penalty), 0.0), score)
