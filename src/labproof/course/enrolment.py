"""The gradebook's list of students."""

from collections.abc import Sequence
from dataclasses import asdict, fields

from nbgrader import api

from labproof.course.roster import Student
from labproof.proof.identity import fold


def enrol(gradebook: api.Gradebook, roster: Sequence[Student]) -> list[Student]:
    """Add the roster's students, or fill in their details. Returns the whole class."""
    stored = {fold(student.id): student for student in gradebook.students}
    for student in roster:
        row = stored.setdefault(fold(student.id), api.Student(id=student.id))
        for name, value in asdict(student).items():
            if value and name != "id":
                setattr(row, name, value)
        gradebook.db.add(row)
    everyone = [
        Student(*(getattr(row, f.name) for f in fields(Student))) for row in stored.values()
    ]
    gradebook.db.commit()
    return everyone
