"""The grades of the whole course, as the rows of an export."""

from dataclasses import dataclass

from labproof.course.attempt_list import AttemptList
from labproof.course.grades.grade import Grade, Status, grade_of
from labproof.course.grades.rows import assignment_names, connect, read_assignment, read_students
from labproof.course.grades.scores import rounded, scores_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.term import refuse_another_term
from labproof.course.history.rules import read_rules
from labproof.course.layout import Layout
from labproof.course.naming import question_titles
from labproof.course.roster import Student
from labproof.deadlines import local_time_text
from labproof.settings import find_course

# Programs know five statuses, and might give a zero for "missing".
_EXCUSED = Grade(Status.UNGRADED, ["Excused: this homework does not count for them."])


@dataclass(frozen=True)
class Standing:
    """One student in one assignment. The fields, in this order, are those of the export."""

    student: str
    assignment: str
    score: float | None  # after any late penalty
    max_score: float
    status: Status
    verdict: str | None
    reasons: list[str]
    late_penalty: float
    first_name: str | None
    last_name: str | None
    email: str | None
    lms_user_id: str | None
    excused: bool = False


@dataclass(frozen=True)
class Question:
    """One graded cell, with the class's scores for it."""

    assignment: str
    name: str
    max_score: float
    scores: dict[str, float | None]  # by student

    def score_of(self, row: Standing) -> float | None:
        """Return the student's score, or None if it is not current."""
        return self.scores.get(row.student) if row.status.has_cell_scores else None


@dataclass(frozen=True)
class CourseSnapshot:
    students: dict[str, Student]  # all who are enrolled or handed anything in, by id
    dropped: dict[str, Student]  # who are not among those
    assignments: list[Snapshot]

    def standings(self) -> list[Standing]:
        """Return a row for each assignment and each student."""
        return [
            standing_of(snapshot, student)
            for snapshot in self.assignments
            for student in self.students.values()
        ]


def read_course(layout: Layout) -> CourseSnapshot:
    with connect(layout) as connection:
        students = read_students(connection)
        dropped = read_rules(connection).dropped
        all_rows = [read_assignment(connection, name) for name in assignment_names(connection)]
        all_rules = [read_rules(connection, rows.name) for rows in all_rows]
        refuse_another_term(layout, connection, find_course(layout.root).term)
    assignments = []
    for rows, rules in zip(all_rows, all_rules, strict=True):
        snapshot = Snapshot(layout, rows, enrolled=students, rules=rules)
        assignments.append(snapshot)
        for holder in snapshot.submissions.names:
            for student in snapshot.submissions.members_of(holder):
                students.setdefault(student, Student(student))
    in_class = {name: students[name] for name in sorted(students) if name not in dropped}
    return CourseSnapshot(
        in_class, {name: students[name] for name in sorted(dropped & students.keys())}, assignments
    )


def standings(layout: Layout) -> list[Standing]:
    return read_course(layout).standings()


def questions(layout: Layout) -> list[Question]:
    """Return every graded cell, named with its notebook where another cell has the same name."""
    return [
        each for snapshot in read_course(layout).assignments for each in _questions_of(snapshot)
    ]


def standing_of(snapshot: Snapshot, student: Student) -> Standing:
    is_excused = snapshot.is_excused(student.id)
    grade = _EXCUSED if is_excused else grade_of(snapshot, student.id)
    return Standing(
        student=student.id,
        assignment=snapshot.rows.name,
        score=grade.score,
        max_score=rounded(snapshot.max_score),
        status=grade.status,
        verdict=", ".join(proof.outcome for proof in grade.proofs.values()) or None,
        reasons=[*grade.reasons, *_about_work_that_waits(snapshot, student.id)],
        late_penalty=grade.late_penalty,
        first_name=student.first_name,
        last_name=student.last_name,
        email=student.email,
        lms_user_id=student.lms_user_id,
        excused=is_excused,
    )


def _about_work_that_waits(snapshot: Snapshot, student: str) -> list[str]:
    """Say so if `labproof watch` has seen a later hand-in than the one that was graded."""
    if snapshot.is_excused(student):
        return []
    attempts = AttemptList(snapshot.layout, snapshot.rows.name)
    seen = [
        each for member in snapshot.submissions.members_of(student) for each in attempts.of(member)
    ]
    last = max(seen, key=lambda attempt: attempt.handed_in, default=None)
    graded = snapshot.submission(student).timestamp
    if last is None or last.collected or (graded and graded >= last.handed_in):
        return []
    return [
        f"`labproof watch` has not collected the hand-in of "
        f"{local_time_text(last.handed_in, snapshot.course.timezone)} yet. To have it count now, "
        "run `nbgrader collect --update` or `labproof pull`, and grade it."
    ]


def _questions_of(snapshot: Snapshot) -> list[Question]:
    by_student = {
        member: scores_of(snapshot, student)
        for student in snapshot.rows.submissions
        for member in snapshot.submissions.members_of(student)
    }
    found = []
    for key, title in question_titles(snapshot.rows).items():
        if snapshot.is_void(key):
            continue
        scores = {
            student: notebooks[key.notebook].cells[key.cell].score
            for student, notebooks in by_student.items()
            if key.notebook in notebooks
        }
        max_score = snapshot.rows.notebooks[key.notebook].graded[key.cell].max_score
        found.append(Question(snapshot.rows.name, title, max_score, scores))
    return found
