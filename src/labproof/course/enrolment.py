"""The gradebook's list of students.

By plain SQL: importing nbgrader would take longer than all the rest of `labproof collect`.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace

from sqlalchemy import text
from sqlalchemy.exc import DatabaseError

from labproof.course.grades.rows import connect, read_students
from labproof.course.layout import Layout
from labproof.course.roster import Student
from labproof.errors import LabproofError
from labproof.proof.identity import fold

_ADD = text("""
    INSERT INTO student (id, first_name, last_name, email, lms_user_id)
    VALUES (:id, :first_name, :last_name, :email, :lms_user_id)""")
_CHANGE = text("""
    UPDATE student
    SET first_name = :first_name, last_name = :last_name, email = :email, lms_user_id = :lms_user_id
    WHERE id = :id""")


def enrol(layout: Layout, roster: Sequence[Student]) -> list[Student]:
    """Add the roster's students, or fill in their details, and return the whole class."""
    with connect(layout) as connection:
        enrolled = read_students(connection)
        everyone = {fold(each.id): each for each in sorted(enrolled.values(), key=_by_name)}
        for student in roster:
            known = everyone.get(fold(student.id), Student(student.id))
            details = {name: value for name, value in asdict(student).items() if value}
            everyone[fold(student.id)] = replace(known, **details | {"id": known.id})
        try:
            for student in everyone.values():
                if student.id not in enrolled:
                    connection.execute(_ADD, asdict(student))
                elif student != enrolled[student.id]:
                    connection.execute(_CHANGE, asdict(student))
            connection.commit()
        except DatabaseError as error:
            raise LabproofError(
                f"The students could not be put in the gradebook ({error.orig}). Check that you "
                "may write to it and its folder, and try again."
            ) from error
    return list(everyone.values())


def _by_name(student: Student) -> tuple[str, str]:
    return student.last_name or "", student.first_name or ""
