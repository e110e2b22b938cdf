"""Giving marks, changing rubrics and deciding on proofs. Each is one transaction."""

import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from labproof.course.audit.recording import record_action, record_changes
from labproof.course.gradebook import AssignmentGradebook, open_gradebook
from labproof.course.grades.grade import grade_of
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.grades.scores import scores_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.verdicts import Ruling, decision_note
from labproof.course.history.entries import Cause, append
from labproof.course.history.rules import CellKey
from labproof.course.layout import Layout
from labproof.course.marking.contents import Contents, Row
from labproof.course.marking.proofs import Decision
from labproof.course.marking.rubric import Item, Mark, Rubric, check_items, check_mark
from labproof.course.marking.scheme import rubric_in_source
from labproof.course.marking.stored import (
    StoredMark,
    StoredRubric,
    read_marks,
    read_rubrics,
    rubric_entry,
)
from labproof.course.upkeep import copy_scores
from labproof.errors import LabproofError
from labproof.system.locks import LockIsHeld

_SECONDS_TO_WAIT_FOR_A_GRADER = 2
_MARKED_SINCE = "Somebody else has changed this mark in the meantime. Look at it again."
_ADJUSTED = "This score was set with `labproof adjust`. To overrule that, first take the mark off."
_CHANGED = "The submission has changed. Grade it if need be, and look at it again."


class GraderIsRunning(LabproofError):
    """Nothing was written, and the same request can succeed later."""


@dataclass(frozen=True)
class _RowChange:
    row_id: str
    before: Contents
    after: Contents


@dataclass(frozen=True)
class Step:
    """One action, with what it takes to undo it."""

    question: CellKey
    rows: Mapping[str, _RowChange] = field(default_factory=dict)  # by student
    rubrics: tuple[tuple[Item, ...], tuple[Item, ...]] | None = None  # before and after


class Marking:
    """One assignment's marks. It keeps the gradebook open, for one thread at a time.

    A write reads again only the students that it is about, so it is quick in a class of any size.
    """

    def __init__(
        self,
        layout: Layout,
        assignment: str,
        wait_seconds: float = _SECONDS_TO_WAIT_FOR_A_GRADER,
    ) -> None:
        self._layout = layout
        self._assignment = assignment
        self._wait_seconds = wait_seconds
        self._closing = ExitStack()
        self._written_at: dict[str, float] = {}  # by holder; just after the commit

    def __enter__(self) -> Self:
        with ExitStack() as opening:
            book = opening.enter_context(open_gradebook(self._layout))
            snapshot = Snapshot.read(self._layout, self._assignment)
            self._gradebook = AssignmentGradebook(book, self._assignment)
            self.reload(snapshot)
            self._closing = opening.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def reload(self, snapshot: Snapshot | None = None, begun: float = -math.inf) -> None:
        """Catch up with changes from elsewhere.

        Another thread may have read the `snapshot`, from the time `begun` on `time.monotonic`.
        Those whom we have marked since then are read again.
        """
        with self._gradebook.transaction() as connection:
            if snapshot is None:
                self.snapshot = Snapshot.read(self._layout, self._assignment)
            else:
                marked = [each for each, when in self._written_at.items() if when >= begun]
                self.snapshot = snapshot.renewed(connection, marked)
            self._marks: dict[str, StoredMark | None] = read_marks(connection, self._assignment)
            self._rubrics = read_rubrics(connection, self._assignment)
        self._in_source: dict[CellKey, Rubric] = {}

    def rubric(self, question: CellKey) -> Rubric:
        """Return the rubric that is in use, or else the one in the homework's source."""
        stored = self._rubrics.get(question)
        in_source = self._rubric_in_source(question)
        return replace(in_source, items=stored.items) if stored else in_source

    def mark_of(self, question: CellKey, student: str) -> Mark | None:
        row = Row.find(self.snapshot, student, question)
        return self._contents(row).mark if row else None

    def comment_on(self, question: CellKey, student: str) -> str:
        """Return the mark's comment, or one that was typed in Formgrader with no score yet."""
        row = Row.find(self.snapshot, student, question)
        contents = self._contents(row) if row else Contents()
        return contents.mark.comment if contents.mark else contents.comment

    def give(
        self, question: CellKey, answers: Mapping[str, str], mark: Mark | None, author: str
    ) -> Step:
        """Give one mark to these students' answers, each named by its row's id, or take it off."""
        seen = {student: self.mark_of(question, student) for student in answers}
        comments = {student: self.comment_on(question, student) for student in answers}
        with self._transaction(answers):
            rows = [self._row(question, student, row_id) for student, row_id in answers.items()]
            for row in rows:
                self._refuse_if_marked_since(row, seen.get(row.student))
            if any(self.comment_on(question, each) != comments[each] for each in answers):
                raise LabproofError(_MARKED_SINCE)
            items, max_score = self.rubric(question).items, self._max_score(question)
            if mark is None:
                cause = Cause(author, "Took the mark off.")
                return self._write(question, dict.fromkeys(rows, Contents()), "marked", cause)

            check_mark(mark, max_score)
            cause = Cause(author, _about_the_mark(mark, items))
            if mark.items and question not in self._rubrics:
                self._store_rubric(question, items, cause)
            new = {row: self._marked(row, mark, items, max_score) for row in rows}
            return self._write(question, new, "marked", cause)

    def adjust(self, question: CellKey, student: str, points: float | None, cause: Cause) -> None:
        """Set one score, and tell the student why. Its items and comment stay as they are."""
        seen = self._row(question, student)  # not whatever a grader saves while this waits
        seen_mark = self._contents(seen).mark
        with self._transaction([student]):
            row = self._row(question, student, seen.grade.id)
            if (row.grade.auto_score, self._contents(row).mark) != (
                seen.grade.auto_score,
                seen_mark,
            ):
                raise LabproofError("Its score has just changed. Look at it, and adjust it again.")
            check_mark(Mark(points=points), self._max_score(question))
            new = Contents()
            if points is not None:
                old = self._contents(row)
                comment = "" if Ruling.in_comment(old.comment) else old.comment
                adjustment = f"Adjusted to {points:g}: {cause.reason}"
                new = Contents(points, comment, adjustment, old.given)
            self._write(question, {row: new}, "adjusted", cause)

    def decide(self, decision: Decision, author: str) -> Step:
        """Accept or reject a proof. That is stored as Formgrader would store a grade by hand."""
        question = self._question_with(decision)
        seen = self.mark_of(question, decision.student)
        check_mark(Mark(comment=decision.comment), max_score=0)
        with self._transaction([decision.student]):
            row = self._row(question, decision.student, decision.fingerprint)
            self._refuse_if_marked_since(row, seen)
            cell = scores_of(self.snapshot, row.student)[question.notebook].cells[question.cell]
            if cell.proof is None:
                raise LabproofError(_CHANGED)
            new, reason = Contents(), "Took the decision back."
            if ruling := decision.ruling:
                if self._contents(row).adjustment:
                    raise LabproofError(_ADJUSTED)
                decided = replace(cell.proof, ruling=ruling, points_by_hand=None)
                points = decided.points(self.snapshot.course.credit, cell.max_score) or 0.0
                reason = str(ruling)
                new = Contents(points, reason, decision_note=decision_note(points))
            return self._write(question, {row: new}, "marked", Cause(author, reason))

    def change_rubric(self, question: CellKey, items: Sequence[Item], author: str) -> Step:
        """Replace the items, and with them the score and comment of everyone who has one."""
        seen = self.rubric(question).items
        with self._transaction(students=None):
            if self.rubric(question).items != seen:
                raise LabproofError("Somebody else has just changed the rubric. Reload the page.")
            return self._change_rubric(question, tuple(items), "rescored", author)

    def undo(self, step: Step, author: str) -> None:
        """Put back what was there before the step, unless that would undo somebody's later work."""
        question = step.question
        if step.rubrics:
            before, after = step.rubrics
            with self._transaction(students=None):
                if self.rubric(question).items != after:
                    raise LabproofError("The rubric has been changed again since. Edit it instead.")
                self._change_rubric(question, before, "undone", author)
            return
        with self._transaction(step.rows):
            items, max_score = self.rubric(question).items, self._max_score(question)
            restored = {}
            for student, change in step.rows.items():
                row = self._row(question, student, change.row_id)
                self._refuse_if_marked_since(row, change.after.mark)
                restored[row] = change.before.under(items, max_score)
            self._write(question, restored, "undone", Cause(author, "Undid their last mark."))

    @contextmanager
    def _transaction(self, students: Collection[str] | None) -> Iterator[None]:
        """Hold the lock, and read these students, or all, as they are now."""
        try:
            with self._layout.lock(self._wait_seconds):
                with self._gradebook.transaction() as connection:
                    self._read_again(students)
                    record_changes(self.snapshot, connection, students=students)
                unchanged = (self.snapshot, dict(self._marks), dict(self._rubrics))
                try:
                    with self._gradebook.transaction():
                        yield
                except BaseException:
                    self.snapshot, self._marks, self._rubrics = unchanged
                    raise
                holders = map(
                    self.snapshot.submissions.holder_of, students or self.snapshot.rows.submissions
                )
                self._written_at |= dict.fromkeys(holders, time.monotonic())
        except LockIsHeld:
            raise GraderIsRunning("A grader is running. Try again when it has finished.") from None

    def _read_again(self, students: Collection[str] | None) -> None:
        connection = self._gradebook.connection()
        holder_of = self.snapshot.submissions.holder_of
        holders = None if students is None else {holder_of(each) for each in students}
        self.snapshot = self.snapshot.renewed(connection, holders)
        self._marks |= read_marks(connection, self._assignment, holders)
        self._rubrics = read_rubrics(connection, self._assignment)

    def _write(
        self, question: CellKey, new: Mapping[Row, Contents], action: str, cause: Cause
    ) -> Step:
        changes = {}
        entries = []
        for row, contents in new.items():
            old = self._contents(row)
            changes[row.student] = _RowChange(row.grade.id, old, contents)
            row.write(self.snapshot, self._gradebook, contents)
            entries += row.entries(self.snapshot, old, contents, cause)
        connection = self._gradebook.connection()
        append(connection, entries)
        self.snapshot = self.snapshot.with_rows_read_again(connection, changes)
        self._marks |= {change.row_id: change.after.given for change in changes.values()}
        copy_scores(self.snapshot, self._gradebook, changes)
        record_action(self.snapshot, connection, action, cause, changes, about=question)
        return Step(question, changes)

    def _change_rubric(
        self, question: CellKey, items: tuple[Item, ...], action: str, author: str
    ) -> Step:
        before, max_score = self.rubric(question).items, self._max_score(question)
        check_items(items, max_score, unchecked=before)
        cause = Cause(author, _about_the_change(before, items))
        self._store_rubric(question, items, cause)
        new = {}
        for student in self.snapshot.rows.submissions:
            row = Row.find(self.snapshot, student, question)
            if row and row.student == student:
                old = self._contents(row)
                rescored = old.under(items, max_score)
                if rescored != old.under(before, max_score):
                    new[row] = rescored
        self._write(question, new, action, cause)
        return Step(question, rubrics=(before, items))

    def _store_rubric(self, question: CellKey, items: tuple[Item, ...], cause: Cause) -> None:
        earlier = self._rubrics.get(question)
        in_source = earlier.in_source if earlier else self._rubric_in_source(question).items
        stored = StoredRubric(items, in_source)
        entry = rubric_entry(self._assignment, question, stored, cause)
        append(self._gradebook.connection(), [entry])
        self._rubrics[question] = stored

    def _rubric_in_source(self, question: CellKey) -> Rubric:
        if question not in self._in_source:
            self._in_source[question] = rubric_in_source(self._layout, self._assignment, question)
        return self._in_source[question]

    def _contents(self, row: Row) -> Contents:
        return row.read(self.snapshot, self._marks.get(row.grade.id))

    def _marked(self, row: Row, mark: Mark, items: Sequence[Item], max_score: float) -> Contents:
        old = self._contents(row)
        if old.adjustment and mark.points != old.score:
            raise LabproofError(_ADJUSTED)
        return replace(Contents.of_mark(mark, items, max_score), adjustment=old.adjustment)

    def _max_score(self, question: CellKey) -> float:
        notebook = self.snapshot.rows.notebooks.get(question.notebook)
        if notebook is None or question.cell not in notebook.graded:
            raise LabproofError(f"The homework no longer has {question.cell}. Reload the page.")
        return notebook.graded[question.cell].max_score

    def _row(self, question: CellKey, student: str, row_id: str | None = None) -> Row:
        """Return the row if it can take a mark now, and if it is the one that the person saw."""
        if self.snapshot.is_void(question):
            raise LabproofError(
                f"{question.cell} is voided, so it takes no mark. To bring it back, run "
                f"`labproof void {self._assignment} {question.cell} --undo --reason TEXT`."
            )
        row = Row.find(self.snapshot, student, question)
        grade = grade_of(self.snapshot, student, only=question.notebook)
        is_current = row is not None and grade.status.has_cell_scores
        if row_id is not None and not (row and is_current and row.grade.id == row_id):
            raise LabproofError(_CHANGED)
        if row is None or not is_current:
            raise LabproofError(f"{student} has no result to mark. {grade.reasons[0]}")
        return row

    def _question_with(self, decision: Decision) -> CellKey:
        for notebook in self.snapshot.rows.notebooks:
            question = CellKey(notebook, PROOF_PREFIX + decision.lab)
            row = Row.find(self.snapshot, decision.student, question)
            if row and row.grade.id == decision.fingerprint:
                return question
        raise LabproofError(_CHANGED)

    def _refuse_if_marked_since(self, row: Row, seen: Mark | None) -> None:
        if self._contents(row).mark != seen:
            raise LabproofError(_MARKED_SINCE)


def _about_the_mark(mark: Mark, items: Sequence[Item]) -> str:
    parts = [f"({item.points:+g}) {item.text}" for item in mark.applied(items)]
    if mark.points is not None:
        parts.append(f"Set the points to {mark.points:g}.")
    elif not parts:
        parts.append("No item of the rubric applies.")
    if mark.comment.strip():
        parts.append(f"Comment: {mark.comment}")
    return " ".join(" ".join(parts).split())


def _about_the_change(before: Sequence[Item], after: Sequence[Item]) -> str:
    old, new = {item.id: item for item in before}, {item.id: item for item in after}
    sentences = [f"Deleted “{item.text}”." for item in before if item.id not in new]
    for item in after:
        earlier = old.get(item.id)
        if earlier is None:
            sentences.append(f"Added “{item.text}”, worth {item.points:g}.")
        elif earlier.points != item.points:
            sentences.append(f"“{item.text}” is now worth {item.points:g}, not {earlier.points:g}.")
        elif earlier.text != item.text:
            sentences.append(f"“{earlier.text}” now reads “{item.text}”.")
    return " ".join(sentences) or "Put the items in another order."
