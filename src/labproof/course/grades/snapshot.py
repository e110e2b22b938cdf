"""All that is stored about one assignment, read once, and whether a result in it is current."""

import copy
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

from sqlalchemy import Connection

from labproof.course.grades.adoption import adopted
from labproof.course.grades.inputs import Inputs
from labproof.course.grades.lateness import Lateness
from labproof.course.grades.rows import (
    NO_SUBMISSION,
    PROOF_PREFIX,
    AssignmentRows,
    GradeRow,
    SubmissionRows,
    connect,
    read_assignment,
    read_students,
)
from labproof.course.grades.term import refuse_another_term
from labproof.course.grades.verdicts import Twins
from labproof.course.history.rules import CellKey, Note, Rules, read_rules
from labproof.course.layout import Layout
from labproof.course.records import Failure, Format1Record, MadeFrom, Record, Records, Result
from labproof.course.submissions import Submissions
from labproof.settings import find_course

NOT_GRADED = "Not graded yet."
_NO_RECORD = "No record in .labproof/ says that the gradebook's scores are for this work."


class Snapshot:
    """One assignment at one moment. Read another to see a change.

    Asked about a member of a group, it answers for the group.
    """

    def __init__(
        self, layout: Layout, rows: AssignmentRows, enrolled: Collection[str], rules: Rules
    ) -> None:
        self.layout = layout
        self.rows = rows
        self.rules = rules
        self.enrolled = enrolled
        self.course = find_course(layout.root)
        self.submissions = Submissions.find(layout, rows.name, enrolled)
        self.inputs = Inputs(layout, self.course, rows)
        self.lateness = Lateness(layout, self.course, rows.name, rows.due)
        self._records = Records(layout, rows.name)
        self._record_versions = self._records.versions()
        self.stored: Mapping[str, Record | Format1Record] = dict(self._records.all())
        self._made_from: dict[str, MadeFrom] = {}
        self._adopted: dict[str, Record] = {}

    @classmethod
    def read(cls, layout: Layout, assignment: str) -> Self:
        with connect(layout) as connection:
            return cls.read_through(connection, layout, assignment)

    @classmethod
    def read_through(cls, connection: Connection, layout: Layout, assignment: str) -> Self:
        """Read it with whatever this connection has written and not yet committed."""
        rows = read_assignment(connection, assignment)
        snapshot = cls(layout, rows, read_students(connection), read_rules(connection, assignment))
        refuse_another_term(layout, connection, snapshot.course.term)
        return snapshot

    def renewed(self, connection: Connection, holders: Collection[str] | None = None) -> Self:
        """Return a later snapshot, in far less time than `read` takes for a large class.

        It has these students, and all who were graded since, as they are now. With None it has
        everyone's rows as they are now, but sees no change in their files.
        """
        versions = self._records.versions()
        regraded = {student for student, _ in versions.items() ^ self._record_versions.items()}
        later = self.with_rows_read_again(connection, holders)
        rows = later.rows
        is_set_as_before = (rows.due, rows.notebooks) == (self.rows.due, self.rows.notebooks)
        if regraded or not is_set_as_before or find_course(self.layout.root) != self.course:
            changed = {*regraded, *(holders or ())}
            return self._after_larger_changes(connection, is_set_as_before, changed)
        return later

    def with_rows_read_again(self, connection: Connection, holders: Collection[str] | None) -> Self:
        """Return a later snapshot, for a caller who holds the lock and wrote only the gradebook."""
        named = set(holders or ())
        members = {each for holder in named for each in self.submissions.members_of(holder)}
        rows = read_assignment(connection, self.rows.name, None if holders is None else members)
        if holders is not None:
            others = {s: each for s, each in self.rows.submissions.items() if s not in members}
            rows = replace(rows, submissions={**others, **rows.submissions})
        later = copy.copy(self)
        later.rows = rows
        later.rules = read_rules(connection, rows.name)
        later._made_from = {s: each for s, each in self._made_from.items() if s not in named}
        later._adopted = {s: each for s, each in self._adopted.items() if s not in named}
        return later

    def _after_larger_changes(
        self, connection: Connection, is_set_as_before: bool, changed: Collection[str]
    ) -> Self:
        """Read all again, but keep the hashes of other students' files, which take longest."""
        later = self.read_through(connection, self.layout, self.rows.name)
        has_same_groups = later.submissions.groups == self.submissions.groups
        if is_set_as_before and has_same_groups and later.inputs.shared == self.inputs.shared:
            later._made_from = {s: each for s, each in self._made_from.items() if s not in changed}
        return later

    @property
    def max_score(self) -> float:
        """What the assignment is out of, without its voided questions."""
        return sum(
            (
                cell.max_score
                for notebook, rows in self.rows.notebooks.items()
                for name, cell in rows.graded.items()
                if not self.is_void(CellKey(notebook, name))
            ),
            start=0.0,
        )

    @property
    def known_students(self) -> set[str]:
        """All who are enrolled or have handed it in."""
        return {*self.enrolled, *self.submissions.own_names}

    @property
    def students(self) -> list[str]:
        """The known students, but for those who were dropped."""
        return sorted(self.known_students - self.rules.dropped)

    def is_void(self, question: CellKey) -> bool:
        return question in self.rules.voided

    def is_excused(self, student: str) -> bool:
        return student in self.rules.excused

    def is_dropped(self, student: str) -> bool:
        return student in self.rules.dropped

    def counts_for(self, student: str) -> bool:
        """Whether this student is to get a score for the assignment."""
        return not self.is_excused(student) and not self.is_dropped(student)

    def needs_a_grade(self, student: str) -> bool:
        """Whether this student's work counts for anyone: for them, or for a partner."""
        return any(map(self.counts_for, self.submissions.members_of(student)))

    def note_on(self, row: GradeRow) -> Note | None:
        """Return what the student is told of this row's mark, unless it has been typed over."""
        note = self.rules.notes.get(row.id)
        return note if note and note.score == row.manual_score else None

    def submission(self, student: str) -> SubmissionRows:
        rows = self.rows.submissions.get(self.submissions.holder_of(student), NO_SUBMISSION)
        return replace(rows, extension=self.extension_of(student))

    def extension_of(self, student: str) -> timedelta | None:
        """Return the student's extension or accommodation, whichever is longer.

        A group has the longest of its members'.
        """
        members = self.submissions.members_of(student)
        spans = [self.rows.submissions.get(each, NO_SUBMISSION).extension for each in members]
        accommodations = self.rules.accommodations
        spans += [accommodations[each] for each in members if each in accommodations]
        if not any(spans):
            return None
        return max(span or timedelta() for span in spans)

    def due_for(self, student: str) -> datetime | None:
        """Return this student's own due date, in UTC."""
        if self.lateness.due is None:
            return None
        return self.lateness.due + (self.extension_of(student) or timedelta())

    def closing_time(self, student: str) -> datetime | None:
        """Return the last moment at which this student can hand in without a penalty, in UTC."""
        due = self.due_for(student)
        if due is None:
            return None
        grace = timedelta(minutes=self.course.late.grace_minutes if self.course.late else 0)
        return due + grace

    def made_from(self, student: str) -> MadeFrom:
        """Return what a result for this student would be made from now."""
        student = self.submissions.holder_of(student)
        if student not in self._made_from:
            self._made_from[student] = self.inputs.made_from(self.submissions, student)
        return self._made_from[student]

    def record(self, student: str) -> Record:
        student = self.submissions.holder_of(student)
        stored = self.stored.get(student)
        if isinstance(stored, Record):
            return Record() if self._is_left_from_a_group(student, stored) else stored
        if self.submissions.groups.group_of(student):
            return Record()  # no grader that left a result without a record knew of groups
        if stored is None and not self.submission(student).has_score:
            return Record()
        if student not in self._adopted:
            self._adopted[student] = adopted(
                stored,
                student,
                rows=self.rows,
                submissions=self.submissions,
                made_from=self.made_from(student),
                keep_penalty=not self.lateness.has_policy,
            )
        return self._adopted[student]

    @cached_property
    def twins(self) -> Twins:
        """A run counts until its owner's next result, so a regrade of one frees no other."""
        return Twins(
            {
                student: record.verdicts
                for student, record in self.stored.items()
                if student in self.submissions or student in self.rows.submissions
                if student == self.submissions.holder_of(student)
                if not self._is_left_from_a_group(student, record)
            }
        )

    def _is_left_from_a_group(self, student: str, record: Record | Format1Record) -> bool:
        """Whether they held a group's result, have left that group, and have no work without it."""
        if student in self.submissions or not isinstance(record, Record):
            return False
        members = tuple(self.submissions.members_of(student))
        return any(each.members not in ((), members) for each in record.results.values())

    def current_failure(self, student: str) -> Failure | None:
        """Return the last failure to grade them, unless an input has changed since."""
        failure = self.record(student).failure
        return failure if failure and failure.made_from == self.made_from(student) else None

    def why_not_current(self, student: str, notebook: str) -> str:
        """Say why the student has no current result for this notebook, or return "" if they do."""
        result = self.record(student).results.get(notebook)
        if result is None:
            stored = self.submission(student).notebooks.get(notebook)
            return _NO_RECORD if stored and stored.has_score else NOT_GRADED
        then, now = result.made_from, self.made_from(student)
        group = self.submissions.groups.group_of(student)
        if then.settings != now.settings and result.members != (group.members if group else ()):
            return "The student's group has changed since their work was graded."
        # Work that was moved away after grading keeps its grade.
        if then.work != now.work and student in self.submissions:
            return "The student's files have changed since they were graded."
        if then.tests != now.tests:
            return "The homework's tests, points or solution have changed since it was graded."
        if then.data != now.data:
            return "The files beside the source notebook have changed since it was graded."
        if then.settings != now.settings:
            return "The course's grading settings have changed since it was graded."
        if not self.holds_result(student, notebook):
            return "The gradebook does not hold the last result, as after restoring a backup."
        return ""

    def holds_result(self, student: str, notebook: str) -> bool:
        """Whether the gradebook has the rows that the student's last result wrote."""
        result = self.record(student).results[notebook]
        return _is_in_gradebook(result, self.submission(student), notebook)


def _is_in_gradebook(result: Result, submission: SubmissionRows, notebook: str) -> bool:
    stored = submission.notebooks.get(notebook)
    if stored is None or stored.grades.keys() != result.rows.keys():
        return False
    if result.handed_in and result.handed_in != submission.timestamp:
        return False
    # A proof's points are worked out from its verdict, so the gradebook's are only a copy.
    proof_cells = {PROOF_PREFIX + lab for lab in result.verdicts}
    for cell, written in result.rows.items():
        row = stored.grades[cell]
        if row.id != written.id:
            return False
        if row.auto_score != written.score and cell not in proof_cells:
            return False
    return True
