"""The grades of the whole course, as the rows of an export."""

from collections import Counter
from dataclasses import dataclass

from labproof.course.attempt_list import AttemptList
from labproof.course.grades.grade import Grade, Status, grade_of
from labproof.course.grades.rows import assignment_names, connect, read_assignment, read_students
from labproof.course.grades.scores import rounded, scores_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.roster import Student
from labproof.deadlines import local_time_text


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
    assignments: list[Snapshot]


def read_course(layout: Layout) -> CourseSnapshot:
    with connect(layout) as connection:
        students = read_students(connection)
        all_rows = [read_assignment(connection, name) for name in assignment_names(connection)]
    assignments = []
    for rows in all_rows:
        snapshot = Snapshot(layout, rows, enrolled=students)
        assignments.append(snapshot)
        for holder in snapshot.submissions.names:
            for student in snapshot.submissions.members_of(holder):
                students.setdefault(student, Student(student))
    return CourseSnapshot(dict(sorted(students.items())), assignments)


def standings(layout: Layout) -> list[Standing]:
    """Return a row for each assignment and each student."""
    course = read_course(layout)
    return [
        _standing(snapshot, student, grade_of(snapshot, student.id))
        for snapshot in course.assignments
        for student in course.students.values()
    ]


def questions(layout: Layout) -> list[Question]:
    """Return every graded cell, named with its notebook where another cell has the same name."""
    return [
        each for snapshot in read_course(layout).assignments for each in _questions_of(snapshot)
    ]


def _standing(snapshot: Snapshot, student: Student, grade: Grade) -> Standing:
    return Standing(
        student=student.id,
        assignment=snapshot.rows.name,
        score=grade.score,
        max_score=rounded(snapshot.rows.max_score),
        status=grade.status,
        verdict=", ".join(proof.outcome for proof in grade.proofs.values()) or None,
        reasons=[*grade.reasons, *_about_work_that_waits(snapshot, student.id)],
        late_penalty=grade.late_penalty,
        first_name=student.first_name,
        last_name=student.last_name,
        email=student.email,
        lms_user_id=student.lms_user_id,
    )


def _about_work_that_waits(snapshot: Snapshot, student: str) -> list[str]:
    """Say so if `labproof watch` has seen a later hand-in than the one that was graded."""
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
    uses = Counter(name for rows in snapshot.rows.notebooks.values() for name in rows.graded)
    found = []
    for notebook, rows in snapshot.rows.notebooks.items():
        for name, cell in rows.graded.items():
            scores = {
                student: notebooks[notebook].cells[name].score
                for student, notebooks in by_student.items()
                if notebook in notebooks
            }
            title = f"{notebook}/{name}" if uses[name] > 1 else name
            found.append(Question(snapshot.rows.name, title, cell.max_score, scores))
    return found
