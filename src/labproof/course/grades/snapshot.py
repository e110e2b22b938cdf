"""All that is stored about one assignment, read once, and whether a result in it is current."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

from labproof.course.grades.adoption import adopted
from labproof.course.grades.inputs import Inputs
from labproof.course.grades.lateness import Lateness
from labproof.course.grades.rows import (
    NO_SUBMISSION,
    PROOF_PREFIX,
    AssignmentRows,
    SubmissionRows,
    connect,
    read_assignment,
    read_students,
)
from labproof.course.grades.verdicts import Twins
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

    def __init__(self, layout: Layout, rows: AssignmentRows, enrolled: Collection[str]) -> None:
        self.layout = layout
        self.rows = rows
        self.enrolled = enrolled
        self.course = find_course(layout.root)
        self.submissions = Submissions.find(layout, rows.name, enrolled)
        self.inputs = Inputs(layout, self.course, rows)
        self.lateness = Lateness(layout, self.course, rows.name, rows.due)
        self.stored: Mapping[str, Record | Format1Record] = dict(Records(layout, rows.name).all())
        self._made_from: dict[str, MadeFrom] = {}
        self._adopted: dict[str, Record] = {}

    @classmethod
    def read(cls, layout: Layout, assignment: str) -> Self:
        with connect(layout) as connection:
            return cls(layout, read_assignment(connection, assignment), read_students(connection))

    def submission(self, student: str) -> SubmissionRows:
        rows = self.rows.submissions.get(self.submissions.holder_of(student), NO_SUBMISSION)
        return replace(rows, extension=self.extension_of(student))

    def extension_of(self, student: str) -> timedelta | None:
        """Return the student's extension. A group has the longest of its members'."""
        members = self.submissions.members_of(student)
        spans = [self.rows.submissions.get(each, NO_SUBMISSION).extension for each in members]
        if not any(spans):
            return None
        return max(span or timedelta() for span in spans)

    def closing_time(self, student: str) -> datetime | None:
        """Return the last moment at which this student can hand in without a penalty, in UTC."""
        if self.lateness.due is None:
            return None
        grace = timedelta(minutes=self.course.late.grace_minutes if self.course.late else 0)
        return self.lateness.due + (self.extension_of(student) or timedelta()) + grace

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
        if not _is_in_gradebook(result, self.submission(student), notebook):
            return "The gradebook does not hold the last result, as after restoring a backup."
        return ""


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
