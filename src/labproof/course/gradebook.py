"""One assignment's rows in nbgrader's gradebook, with one transaction for each change."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol, Self

from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import exists, select
from sqlalchemy.orm import selectinload

from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.settings import Course, find_course

# A cell whose grade id is this prefix and a lab's name is graded by that lab's proof.
PROOF_PREFIX = "labproof-"


class LatePenalties(Protocol):
    """One of nbgrader's late plugins, or the course file's policy."""

    def late_submission_penalty(
        self, student: str, score: float, seconds_late: float, /
    ) -> float | None: ...


@dataclass(frozen=True)
class CellGrade:
    score: float | None = None  # None where a person must give it
    comment: str | None = None  # shown under the cell
    note: str = ""  # shown at the top of the feedback, and to the instructor


@dataclass(frozen=True)
class NotebookGrades:
    cells: Mapping[str, CellGrade]
    flagged: bool = False
    # Cells whose grade by hand was given to an earlier submission.
    outdated: tuple[str, ...] = ()


@dataclass(frozen=True)
class Saved:
    """Where a submission stands once a change to it is committed."""

    waits_for_a_person: bool


@dataclass(frozen=True)
class _NotebookNames:
    """The names behind one notebook's row ids. Asking the rows would cost a query each."""

    name: str
    graded_cells: Mapping[str, str]
    commented_cells: Mapping[str, str]

    @classmethod
    def of(cls, notebook: api.Notebook) -> Self:
        graded = notebook.grade_cells + notebook.task_cells
        commented = notebook.solution_cells + notebook.task_cells
        return cls(
            name=notebook.name,
            graded_cells={cell.id: cell.name for cell in graded},
            commented_cells={cell.id: cell.name for cell in commented},
        )


@dataclass(frozen=True)
class _AnswerRows:
    """The rows that hold one student's answer in one cell."""

    submission: api.SubmittedAssignment
    notebook: api.SubmittedNotebook
    grade: api.Grade
    comment: api.Comment


class AssignmentGradebook:
    """Reads and writes the rows that nbgrader's `add_submission` and `SaveAutoGrades` would."""

    def __init__(
        self,
        gradebook: api.Gradebook,
        name: str,
        *,
        course: Course,
        late_penalties: LatePenalties | None,
        create_student: bool,
    ) -> None:
        """The course file's late policy, if it has one, rules over `late_penalties`."""
        try:
            self.assignment = gradebook.find_assignment(name)
        except api.MissingEntry:
            raise LabproofError(
                f"The gradebook has no assignment {name!r}. "
                f"Run `nbgrader generate_assignment {name}` first."
            ) from None
        self._db = gradebook.db()
        self._course = course
        self._late_penalties = course.late or late_penalties
        self._create_student = create_student
        # Each commit expires the rows, so what is needed for every student is read once, here.
        self._assignment_id = self.assignment.id
        self._due_date = self.assignment.duedate
        self._names = {each.id: _NotebookNames.of(each) for each in self.assignment.notebooks}

    @classmethod
    def of(cls, gradebook: api.Gradebook, name: str, layout: Layout) -> Self:
        """Open it for a command other than `nbgrader autograde`, and call `adopt_due_date`."""
        penalties = AssignLatePenalties(config=layout.config)
        penalties.init_plugin()
        opened = cls(
            gradebook,
            name,
            course=find_course(layout.root),
            late_penalties=penalties.plugin_inst,
            create_student=False,
        )
        opened.adopt_due_date()
        return opened

    def adopt_due_date(self) -> None:
        """If the course file gives another due date, store it and work out the penalties anew."""
        due_date = (self._course.homework or {}).get(self.assignment.name)
        if due_date and due_date != self._due_date:
            self.assignment.duedate = due_date
            self._due_date = due_date
            self.refresh_penalties()

    def refresh_penalties(self) -> None:
        for submission in self.assignment.submissions:
            for notebook in submission.notebooks:
                self._apply_late_penalty(submission, notebook)
        self._db.commit()

    def extend(self, student: str, until: datetime) -> None:
        """Give one student more time. nbgrader keeps that in a submission, so one may be made."""
        submission = self._find_or_add(student)
        submission.extension = until - self._due_date
        for notebook in submission.notebooks:
            self._apply_late_penalty(submission, notebook)
        self._db.commit()

    def scored_students(self) -> set[str]:
        """Return the students who have any score, from whatever grader."""
        query = (
            select(api.SubmittedAssignment.student_id)
            .join(api.SubmittedAssignment.notebooks)
            .join(api.SubmittedNotebook.grades)
            .where(api.SubmittedAssignment.assignment_id == self._assignment_id)
            .where(api.Grade.auto_score.is_not(None) | api.Grade.manual_score.is_not(None))
        )
        return set(self._db.scalars(query))

    def save(
        self, student: str, timestamp: datetime | None, grades: Mapping[str, NotebookGrades]
    ) -> Saved:
        """Store the automatic grades of these notebooks. The student's others stay as they are."""
        submission = self._find_or_add(student)
        submission.timestamp = timestamp or submission.timestamp
        for notebook in submission.notebooks:
            name = self._names[notebook.notebook_id].name
            if name in grades:
                self._fill(notebook, grades[name])
                self._apply_late_penalty(submission, notebook)
        return self._commit(submission)

    def revise(self, student: str, cell: str, revised: CellGrade) -> Saved:
        """Change one answer's automatic grade."""
        rows = self._answer_rows(student, cell)
        rows.grade.auto_score = revised.score
        rows.grade.needs_manual_grade = _has_no_score(rows.grade)
        rows.comment.auto_comment = revised.comment
        self._apply_late_penalty(rows.submission, rows.notebook)
        return self._commit(rows.submission)

    def decide(self, student: str, cell: str, share: float, comment: str) -> None:
        """Give one answer this share of its points by hand, as Formgrader would."""
        rows = self._answer_rows(student, cell)
        rows.grade.manual_score = share * rows.grade.max_score
        rows.grade.needs_manual_grade = False
        rows.comment.manual_comment = comment
        self._apply_late_penalty(rows.submission, rows.notebook)
        self._db.commit()

    def decision(self, student: str, cell: str) -> str:
        """Return the comment that went with a grade by hand, or "" if there is no such grade."""
        rows = self._answer_rows(student, cell)
        if rows.grade.manual_score is None:
            return ""
        return str(rows.comment.manual_comment or f"Given {rows.grade.manual_score:g} by hand.")

    def mark_failed(self, student: str) -> None:
        """Keep an older grade, but flag it, so that Formgrader does not show it as settled."""
        self._db.rollback()
        if submission := self._find(student):
            for notebook in submission.notebooks:
                notebook.flagged = True
                for grade in notebook.grades:
                    grade.needs_manual_grade = True
        self._db.commit()

    def _find(self, student: str) -> api.SubmittedAssignment | None:
        notebooks = selectinload(api.SubmittedAssignment.notebooks)
        query = (
            select(api.SubmittedAssignment)
            .filter_by(assignment_id=self._assignment_id, student_id=student)
            .options(
                notebooks.selectinload(api.SubmittedNotebook.grades),
                notebooks.selectinload(api.SubmittedNotebook.comments),
            )
        )
        return self._db.scalars(query).one_or_none()

    def _find_or_add(self, student: str) -> api.SubmittedAssignment:
        self._enrol(student)
        if submission := self._find(student):
            return submission
        notebooks = [
            api.SubmittedNotebook(
                notebook_id=notebook_id,
                grades=[api.Grade(cell_id=cell_id) for cell_id in names.graded_cells],
                comments=[api.Comment(cell_id=cell_id) for cell_id in names.commented_cells],
            )
            for notebook_id, names in self._names.items()
        ]
        submission = api.SubmittedAssignment(
            assignment_id=self._assignment_id, student_id=student, notebooks=notebooks
        )
        self._db.add(submission)
        return submission

    def _enrol(self, student: str) -> None:
        if self._db.scalar(select(exists().where(api.Student.id == student))):
            return
        if not self._create_student:
            raise LabproofError(
                f"The gradebook has no student {student!r}. Run `nbgrader db student add`."
            )
        self._db.add(api.Student(id=student))

    def _answer_rows(self, student: str, cell: str) -> _AnswerRows:
        if submission := self._find(student):
            for notebook in submission.notebooks:
                names = self._names[notebook.notebook_id]
                grades = {names.graded_cells[row.cell_id]: row for row in notebook.grades}
                comments = {names.commented_cells[row.cell_id]: row for row in notebook.comments}
                if cell in grades:
                    return _AnswerRows(submission, notebook, grades[cell], comments[cell])
        raise LabproofError(f"The gradebook has no {cell} for {student}. Grade them with --force.")

    def _commit(self, submission: api.SubmittedAssignment) -> Saved:
        grades = [grade for notebook in submission.notebooks for grade in notebook.grades]
        saved = Saved(waits_for_a_person=any(_has_no_score(grade) for grade in grades))
        self._db.commit()
        return saved

    def _fill(self, notebook: api.SubmittedNotebook, new: NotebookGrades) -> None:
        names = self._names[notebook.notebook_id]
        notebook.flagged = bool(notebook.flagged or new.flagged)
        for grade in notebook.grades:
            cell = names.graded_cells[grade.cell_id]
            if cell in new.outdated:
                grade.manual_score = None
            if cell not in new.cells:
                continue
            grade.auto_score = new.cells[cell].score
            if grade.manual_score is None:
                grade.needs_manual_grade = grade.auto_score is None
            else:  # nbgrader asks for a second look, but a decision on a proof stands
                grade.needs_manual_grade = not cell.startswith(PROOF_PREFIX)
        for comment in notebook.comments:
            cell = names.commented_cells[comment.cell_id]
            if cell in new.outdated:
                comment.manual_comment = None
            comment.auto_comment = new.cells.get(cell, CellGrade()).comment

    def _apply_late_penalty(
        self, submission: api.SubmittedAssignment, notebook: api.SubmittedNotebook
    ) -> None:
        if not self._late_penalties:
            return
        notebook.late_submission_penalty = None
        if not (submission.timestamp and self._due_date):
            return
        late = submission.timestamp - self._due_date - (submission.extension or timedelta())
        if late <= timedelta():
            return
        self._db.flush()  # the database works out `notebook.score`
        score = float(notebook.score)
        penalty = self._late_penalties.late_submission_penalty(
            submission.student_id, score, late.total_seconds()
        )
        if penalty is not None:
            notebook.late_submission_penalty = min(max(float(penalty), 0.0), score)


def _has_no_score(grade: api.Grade) -> bool:
    return grade.auto_score is None and grade.manual_score is None
