"""One homework and its assignment in Canvas: all that `pull`, `push` and `watch` do with it."""

from collections.abc import Iterable
from functools import cached_property

from labproof.course.canvas.client import Client
from labproof.course.canvas.due_dates import follow_due_dates
from labproof.course.canvas.enrolments import match_students
from labproof.course.canvas.hand_ins import CanvasHandIn, Pulled, latest_hand_ins, pulled_attempts
from labproof.course.canvas.intake import Intake
from labproof.course.canvas.outbox import Letter, Outbox, Outcome, Rows
from labproof.course.canvas.scoring import Message
from labproof.course.canvas.tables import Submission
from labproof.course.canvas.teams import (
    fetch_teams,
    read_history,
    refuse_split_teams,
    refuse_undeclared,
    store_teams,
)
from labproof.course.enrolment import enrol
from labproof.course.gradebook import AssignmentGradebook, open_gradebook
from labproof.course.grades.grade import Grade
from labproof.course.grades.rows import connect, read_assignment, read_students
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.submissions import Submissions
from labproof.course.upkeep import adopt_earlier_results
from labproof.errors import LabproofError
from labproof.settings import CANVAS_GROUPS, COURSE_FILE, Course, find_course

_TAKES_POINTS = ("points", "percent", "letter_grade", "gpa_scale")


class CanvasHomework:
    """Reads Canvas's roster, groups and settings when it is made. Make another to see a change."""

    def __init__(self, layout: Layout, name: str) -> None:
        self.layout = layout
        self.name = name
        with connect(layout) as connection:
            notebooks = read_assignment(connection, name).notebooks
            self._enrolled = read_students(connection)
        course = find_course(layout.root)
        self._groups_setting = course.rules_of(name).groups
        self._client = _client_for(course, name)
        self.assignment = self._client.assignment()
        refuse_undeclared(self.assignment, name, self._groups_setting)
        self.enrolments = match_students(self._client.students(), self._enrolled.values())
        self._history = read_history(layout, name)
        self._client.left_behind = self._history.left_behind
        students = self.enrolments.students
        self._teams = fetch_teams(self._client, self.assignment, students, self._history)
        self._ids = {*self._enrolled, *(each.id for each in self.enrolments.students.values())}
        self._rows: dict[str, Submission] = {}
        # What `poll` has met that `store_class` did not know.
        self.unknown_users: set[int] = set()
        self.has_new_due_dates = False
        self.intake = Intake(
            layout=layout,
            homework=name,
            client=self._client,
            assignment_id=self.assignment.id,
            notebooks=[f"{notebook}.ipynb" for notebook in notebooks],
            enrolled=self._ids,
        )

    def store_class(self) -> list[str]:
        """Store the roster, the groups and the due dates, and return what to say about them.

        It takes the course's lock, so the caller must not hold that.
        """
        self._rows = dict(self.fetch_rows())
        notes = list(self.enrolments.notes)
        if new := len(self._ids) - len(self._enrolled):
            notes.append(f"Students enrolled from Canvas: {new}.")
        with self.layout.lock(), open_gradebook(self.layout) as book:
            adopt_earlier_results(Snapshot.read(self.layout, self.name))
            everyone = enrol(self.layout, list(self.enrolments.students.values()))
            self._enrolled = {each.id: each for each in everyone}
            if self._groups_setting == CANVAS_GROUPS:
                notes += store_teams(self._submissions(), self._teams, self._rows, self._history)
            snapshot = Snapshot.read(self.layout, self.name)
            refuse_split_teams(self._teams, snapshot.submissions.groups)
            own_dates = {student: row.cached_due_date for student, row in self._rows.items()}
            gradebook = AssignmentGradebook(book, self.name)
            notes += follow_due_dates(snapshot, gradebook, self.assignment.due_at, own_dates)
        self._rows = {each: self._client.as_their_own(row) for each, row in self._rows.items()}
        return notes

    def poll(self) -> list[CanvasHandIn]:
        """Ask Canvas only for the hand-ins that await a grade, and list all that are known."""
        ungraded = self._client.ungraded_submissions()
        self.unknown_users = {row.user_id for row in ungraded} - self.enrolments.students.keys()
        for student, row in self._by_student(ungraded).items():
            known = self._rows.get(student)
            if known is None or known.cached_due_date != row.cached_due_date:
                self.has_new_due_dates = True
            self._rows[student] = row
        return self.hand_ins()

    def hand_ins(self) -> list[CanvasHandIn]:
        """List the latest hand-ins that `store_class` and `poll` have seen, oldest first."""
        return latest_hand_ins(self._rows, self._teams, self.pulled())

    def answer(
        self, hand_in: CanvasHandIn, text: str, grade: Grade | None = None
    ) -> dict[str, Outcome]:
        """Post a comment on this hand-in, with the score if `grade` has one, to each of its owners.

        Nothing is posted twice, or once Canvas has a newer attempt.
        """
        if grade and grade.score is not None:
            self.refuse_if_it_takes_no_scores()
        outbox = self.outbox()
        rows = outbox.fetch_rows(hand_in.student, among={hand_in.student, *self._rows})
        pulled = self.pulled()
        if self._has_late_policy and rows[hand_in.student].late:
            text += "\n\nCanvas's own late policy decides what is taken off in its gradebook."
        outcomes = {}
        for student in rows:
            letter = Letter(student, Message("result", text), grade, pulled, answers=hand_in)
            outcomes[student] = outbox.send(letter, rows)
        return outcomes

    def pulled(self) -> Pulled:
        return pulled_attempts(self._submissions(), self.assignment.id)

    def fetch_rows(self, with_comments: bool = False) -> Rows:
        return self._by_student(self._client.submissions(with_comments))

    def outbox(self) -> Outbox:
        return Outbox(
            client=self._client,
            folder=self.layout.own_folder / "canvas" / self.name / f"posted-{self.assignment.id}",
            assignment=self.assignment,
            has_late_policy=self._has_late_policy,
            user_ids={student.id: user for user, student in self.enrolments.students.items()},
            teams=self._teams,
            groups=self._submissions().groups,
        )

    def refuse_if_it_takes_no_scores(self) -> None:
        if self.assignment.grading_type not in _TAKES_POINTS:
            raise LabproofError(
                f"Canvas grades {self.assignment.name!r} as {self.assignment.grading_type}. "
                "Set its Display Grade as to Points."
            )
        if self.assignment.moderated_grading and not self.assignment.grades_published:
            raise LabproofError(
                f"The grading of {self.assignment.name!r} is moderated, so Canvas takes no score "
                "from a program. Release its grades there first."
            )

    @cached_property
    def _has_late_policy(self) -> bool:
        return self._client.deducts_for_lateness()

    def _submissions(self) -> Submissions:
        return Submissions.find(self.layout, self.name, self._ids)

    def _by_student(self, rows: Iterable[Submission]) -> Rows:
        """Leave out whoever is not on the roster, such as Canvas's Test Student."""
        students = self.enrolments.students
        return {students[row.user_id].id: row for row in rows if row.user_id in students}


def _client_for(course: Course, homework: str) -> Client:
    assignment_id = course.rules_of(homework).canvas
    if course.canvas is None:
        raise LabproofError(
            f"{COURSE_FILE} names no Canvas. Add a [canvas] section with lines such as "
            'url = "https://canvas.example.edu" and course = 1234.'
        )
    if assignment_id is None:
        raise LabproofError(
            f"{COURSE_FILE} names no Canvas assignment for {homework}. Under its heading, "
            "add a line such as canvas = 5678, with the number that ends its address in Canvas."
        )
    for other, rules in course.rules.items():
        if other != homework and rules.canvas == assignment_id:
            raise LabproofError(
                f"{COURSE_FILE} gives both {homework} and {other} canvas = {assignment_id}. "
                "Give each the number of its own assignment."
            )
    return Client(course.canvas, assignment_id)
