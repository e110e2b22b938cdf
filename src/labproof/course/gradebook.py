"""Writing one assignment's rows in nbgrader's gradebook, with one transaction for each change."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from nbgrader import api
from sqlalchemy import Connection, exists, select, update
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import selectinload
from sqlalchemy.orm.attributes import flag_modified

from labproof.course.grades.rows import (
    SubmissionRows,
    read_submission,
)
from labproof.course.grades.verdicts import is_decision_note
from labproof.course.layout import Layout
from labproof.errors import LabproofError


@dataclass(frozen=True)
class CellGrade:
    score: float | None = None  # None where a person must give it
    comment: str | None = None  # shown under the cell
    note: str = ""  # shown at the top of the feedback, and to the instructor


@dataclass(frozen=True)
class NotebookGrades:
    cells: Mapping[str, CellGrade]
    flagged: bool = False


@dataclass(frozen=True)
class RowChange:
    """What becomes of one cell's row when a new result is saved."""

    new_id: str
    clears_mark: bool = False  # since the answer is not the one that it was given to
    waits: bool = False  # for a person, whatever the automatic score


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


@contextmanager
def open_gradebook(layout: Layout) -> Iterator[api.Gradebook]:
    """Yield nbgrader's gradebook. A fault in the database becomes a `LabproofError`."""
    with _explaining_faults(), api.Gradebook(layout.existing_db_url(), layout.course_id) as book:
        yield book


@contextmanager
def _explaining_faults() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise LabproofError(
            f"The gradebook could not be used ({error.orig}). Check that you may write to it and "
            "its folder. If it is damaged, restore a backup; if nbgrader was upgraded, back it up "
            "and run `nbgrader db upgrade`. Finished work is kept."
        ) from error


class AssignmentGradebook:
    """Reads and writes the rows that nbgrader's `add_submission` and `SaveAutoGrades` would."""

    def __init__(self, gradebook: api.Gradebook, name: str, create_student: bool = False) -> None:
        try:
            self.assignment = gradebook.find_assignment(name)
        except api.MissingEntry:
            raise LabproofError(
                f"The gradebook has no assignment {name!r}. "
                f"Run `nbgrader generate_assignment {name}` first."
            ) from None
        self._db = gradebook.db()
        self._create_student = create_student
        # Each commit expires the rows, so what is needed for every student is read once, here.
        self._assignment_id = self.assignment.id
        self._names = {each.id: _NotebookNames.of(each) for each in self.assignment.notebooks}

    def commit(self) -> None:
        self._db.commit()

    def connection(self) -> Connection:
        """Return the connection of the present transaction, with all changes so far sent to it."""
        self._db.flush()
        connection: Connection = self._db.connection()
        return connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commit all that is written inside it, or nothing."""
        with _explaining_faults():
            try:
                yield self.connection()
                self._db.commit()
            except BaseException:
                self._db.rollback()
                raise

    def set_due_date(self, due: datetime) -> None:
        self.assignment.duedate = due
        self._db.commit()

    def extend(self, student: str, extension: timedelta) -> None:
        """nbgrader keeps this in a submission. One with no notebooks stays out of Formgrader.

        The caller commits.
        """
        self._find_or_add(student).extension = extension

    def rows_of(self, student: str) -> SubmissionRows:
        """Read one student's rows as they are now."""
        self._db.rollback()  # or it would show them as they were when last read
        return read_submission(self._db.connection(), self._assignment_id, student)

    def save(
        self,
        student: str,
        timestamp: datetime | None,
        grades: Mapping[str, NotebookGrades],
        changes: Mapping[str, Mapping[str, RowChange]],
    ) -> None:
        """Store these notebooks' automatic grades. The student's others stay as they are."""
        submission = self._find_or_add(student)
        submission.timestamp = timestamp or submission.timestamp
        present = {notebook.notebook_id for notebook in submission.notebooks}
        for notebook_id in self._names:
            if notebook_id not in present:
                submission.notebooks.append(self._empty_notebook(notebook_id))
        for notebook in submission.notebooks:
            name = self._names[notebook.notebook_id].name
            if name in grades:
                self._fill(notebook, grades[name], changes[name])
        self._db.commit()

    def set_penalties(self, student: str, penalties: Mapping[str, float | None]) -> None:
        """Set the late penalty of each of these notebooks. The caller commits."""
        for notebook in self._find_or_add(student).notebooks:
            name = self._names[notebook.notebook_id].name
            if name in penalties:
                notebook.late_submission_penalty = penalties[name]

    def set_grade(self, row_id: str, **columns: float | bool | None) -> None:
        """Change one row of the table of grades. The caller commits."""
        self._db.execute(update(api.Grade).where(api.Grade.id == row_id).values(**columns))

    def set_comment(self, notebook_row_id: str, cell: str, **columns: str | None) -> None:
        """Change the comment on one cell of a submitted notebook. The caller commits."""
        cell_ids = [
            cell_id
            for names in self._names.values()
            for cell_id, name in names.commented_cells.items()
            if name == cell
        ]
        self._db.execute(
            update(api.Comment)
            .where(api.Comment.notebook_id == notebook_row_id, api.Comment.cell_id.in_(cell_ids))
            .values(**columns)
        )

    def mark_failed(self, student: str, notebooks: Collection[str]) -> None:
        """Keep an older grade, but flag it, so that Formgrader does not show it as settled."""
        self._db.rollback()
        if submission := self._find(student):
            for notebook in submission.notebooks:
                if self._names[notebook.notebook_id].name in notebooks:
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
        if submission := self._find(student):
            return submission
        self._enrol(student)
        submission = api.SubmittedAssignment(
            assignment_id=self._assignment_id, student_id=student, notebooks=[]
        )
        self._db.add(submission)
        return submission

    def _empty_notebook(self, notebook_id: str) -> api.SubmittedNotebook:
        names = self._names[notebook_id]
        return api.SubmittedNotebook(
            notebook_id=notebook_id,
            grades=[api.Grade(cell_id=cell_id) for cell_id in names.graded_cells],
            comments=[api.Comment(cell_id=cell_id) for cell_id in names.commented_cells],
        )

    def _enrol(self, student: str) -> None:
        if self._db.scalar(select(exists().where(api.Student.id == student))):
            return
        if not self._create_student:
            raise LabproofError(
                f"The gradebook has no student {student!r}. Run `nbgrader db student add`."
            )
        self._db.add(api.Student(id=student))

    def _fill(
        self, notebook: api.SubmittedNotebook, new: NotebookGrades, changes: Mapping[str, RowChange]
    ) -> None:
        names = self._names[notebook.notebook_id]
        notebook.late_submission_penalty = None
        notebook.flagged = bool(notebook.flagged or new.flagged)
        for grade in notebook.grades:
            cell = names.graded_cells[grade.cell_id]
            _fill_grade(grade, new.cells.get(cell, CellGrade()).score, changes[cell])
        for comment in notebook.comments:
            cell = names.commented_cells[comment.cell_id]
            if cell in changes and changes[cell].clears_mark:
                comment.manual_comment = None
            elif is_decision_note(comment.auto_comment):
                continue
            comment.auto_comment = new.cells.get(cell, CellGrade()).comment


def _fill_grade(grade: api.Grade, score: float | None, change: RowChange) -> None:
    if grade.id is not None and grade.id != change.new_id:
        grade.manual_score = None
        grade.extra_credit = None
        # Written even if they look unchanged: Formgrader may have saved a mark a moment ago.
        flag_modified(grade, "manual_score")
        flag_modified(grade, "extra_credit")
    grade.id = change.new_id
    if grade.manual_score is None:
        grade.needs_manual_grade = score is None or change.waits
    else:  # Formgrader asks for a second look where the score that it overrules has changed
        grade.needs_manual_grade = grade.auto_score is not None and score != grade.auto_score
    grade.auto_score = score
