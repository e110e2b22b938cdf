"""The gradebook's list of students."""

from collections.abc import Sequence
from dataclasses import asdict

from nbgrader import api

from labproof.course.roster import Student
from labproof.proof.identity import fold


def enrol(gradebook: api.Gradebook, roster: Sequence[Student]) -> list[Student]:
    """Add the roster's students, or fill in their details, and return the whole class."""
    rows = {fold(row.id): row for row in gradebook.students}
    for student in roster:
        row = rows.setdefault(fold(student.id), api.Student(id=student.id))
        for name, value in asdict(student).items():
            if value and name != "id":
                setattr(row, name, value)
        gradebook.db.add(row)
    # Read before the commit, after which each row would cost a query.
    everyone = [_student_in(row) for row in rows.values()]
    gradebook.db.commit()
    return everyone


def _student_in(row: api.Student) -> Student:
    return Student(
        id=row.id,
        first_name=row.first_name,
        last_name=row.last_name,
        email=row.email,
        lms_user_id=row.lms_user_id,
    )
