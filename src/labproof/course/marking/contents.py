"""What a person has put in one row of the gradebook, and how to write that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from labproof.course.gradebook import AssignmentGradebook
from labproof.course.grades.rows import CommentRow, GradeRow
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.verdicts import is_decision_note
from labproof.course.history.entries import Cause, Entry, Kind
from labproof.course.history.rules import CellKey
from labproof.course.marking.rubric import Item, Mark
from labproof.course.marking.stored import StoredMark, mark_entry


@dataclass(frozen=True)
class Contents:
    score: float | None = None
    comment: str = ""
    adjustment: str = ""  # what `labproof adjust` tells the student
    given: StoredMark | None = None  # the last mark from the page, perhaps typed over since
    decision_note: str | None = None  # of a proof: see `verdicts.decision_note`

    @classmethod
    def of_mark(cls, mark: Mark, items: Sequence[Item], max_score: float) -> "Contents":
        score, comment = mark.worth(items, max_score), mark.for_the_student(items)
        return cls(score, comment, given=StoredMark(mark, score, mark.listed(items), comment))

    @property
    def mark(self) -> Mark | None:
        """The page's mark, with whatever has been typed over its score or comment."""
        if self.score is None:
            return None
        if self.given is None:
            return Mark(points=self.score, comment=self.comment)
        mark = self.given.mark
        if self.score != self.given.score or self.adjustment:
            mark = replace(mark, points=self.score)
        if self.comment != self.given.comment:
            mark = replace(mark, comment=self.comment.replace(self.given.listed, "", 1).strip())
        return mark

    def under(self, items: Sequence[Item], max_score: float) -> "Contents":
        """Return the same mark under these items."""
        if self.mark is None or not self.mark.items:
            return self
        return replace(Contents.of_mark(self.mark, items, max_score), adjustment=self.adjustment)


@dataclass(frozen=True)
class Row:
    """One student's row for one question."""

    student: str
    question: CellKey
    notebook_id: str
    grade: GradeRow
    comment: CommentRow | None  # nbgrader has none for a test

    @classmethod
    def find(cls, snapshot: Snapshot, student: str, question: CellKey) -> "Row | None":
        student = snapshot.submissions.holder_of(student)
        submission = snapshot.rows.submissions.get(student)
        notebook = submission.notebooks.get(question.notebook) if submission else None
        if notebook is None or question.cell not in notebook.grades:
            return None
        grade, comment = notebook.grades[question.cell], notebook.comments.get(question.cell)
        return cls(student, question, notebook.id, grade, comment)

    def read(self, snapshot: Snapshot, given: StoredMark | None) -> Contents:
        score = self.grade.manual_score
        note = snapshot.note_on(self.grade)
        if self.comment is None:
            return Contents(score, note.comment if note else "", note.text if note else "", given)
        automatic = self.comment.auto
        return Contents(
            score=score,
            comment=self.comment.manual or "",
            adjustment=note.text if note else "",
            given=given,
            decision_note=automatic if is_decision_note(automatic) else None,
        )

    def write(self, snapshot: Snapshot, gradebook: AssignmentGradebook, new: Contents) -> None:
        lapsed = snapshot.record(self.student).lapsed.get(self.grade.id)
        waits_unmarked = self.grade.auto_score is None or (lapsed is not None and lapsed.waits)
        gradebook.set_grade(
            self.grade.id,
            manual_score=new.score,
            needs_manual_grade=new.score is None and waits_unmarked,
        )
        if self.comment is None:
            return
        columns = {"manual_comment": new.comment or None}
        if new.decision_note or is_decision_note(self.comment.auto):
            columns["auto_comment"] = new.decision_note
        gradebook.set_comment(self.notebook_id, self.question.cell, **columns)

    def entries(
        self, snapshot: Snapshot, old: Contents, new: Contents, cause: Cause
    ) -> list[Entry]:
        """Return what the history must hold of `new`, since the gradebook has no place for it."""
        assignment, row = snapshot.rows.name, self.grade.id
        entries = []
        if new.given != old.given:
            entries.append(mark_entry(assignment, self.student, row, new.given, cause))
        comment = new.comment if self.comment is None else ""
        if comment or new.adjustment or row in snapshot.rules.notes:
            facts = {"row": row, "score": new.score, "text": new.adjustment, "comment": comment}
            entries.append(Entry(Kind.NOTE, cause, facts, assignment, self.student))
        return entries
