"""Reading a class list as spreadsheets and learning systems save it."""

import re
from dataclasses import dataclass
from pathlib import Path

from labproof.course.sheets import read_sheet
from labproof.errors import LabproofError
from labproof.proof.identity import fold, is_usable_id
from labproof.system.tables import Entry, read_table

HEADINGS = {
    "id": (
        "netid",
        "username",
        "sisloginid",
        "loginid",
        "login",
        "userid",
        "studentid",
        "id",
        "idnumber",
        "sisuserid",
    ),
    "first_name": ("firstname", "givenname", "first", "forename"),
    "last_name": ("lastname", "surname", "familyname", "last"),
    "name": ("name", "fullname", "studentname", "student"),
    "email": ("email", "emailaddress", "mail"),
    "lms_user_id": ("lmsuserid", "canvasid", "id"),
}
# Rows that Canvas puts among the students.
_NOT_STUDENTS = ("points possible", "student, test")
_NAME_SUFFIXES = ("JR", "SR", "II", "III", "IV")
# What a spreadsheet or pandas makes of an id that it takes for a number.
_WHOLE_NUMBER_WITH_A_POINT = re.compile(r"(\d+)\.0+")
_ROUNDED_NUMBER = re.compile(r"\d\.\d+E\+\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Student:
    id: str
    first_name: str | None = None
    last_name: str | None = None
    email: str | None = None
    lms_user_id: str | None = None

    @property
    def full_name(self) -> str:
        return " ".join(part for part in (self.first_name, self.last_name) if part)


def read_roster(path: Path) -> list[Student]:
    """Return the students in a CSV or Excel file, each once."""
    return read_sheet(path, _students)


def _students(text: str) -> list[Student]:
    table = read_table(text, HEADINGS, needed="id")
    if table is None:
        raise LabproofError(
            "no column of student ids was found. Put a heading such as id, username or NetID "
            "above that column, and save the file as “CSV UTF-8”."
        )
    students: dict[str, Student] = {}
    for entry in table.entries():
        # Canvas's first row may hold only "Manual Posting", under the hidden assignments.
        is_about_columns = not students and not any(entry.values.values())
        if is_about_columns or _sortable_name(entry).casefold() in _NOT_STUDENTS:
            continue
        student = _student(entry)
        first_with_this_id = students.setdefault(fold(student.id), student)
        if first_with_this_id != student:
            raise LabproofError(
                f"line {entry.line} gives the id {student.id!r} to a second student."
            )
    if not students:
        raise LabproofError("there are no students under the heading. Add a row for each.")
    return list(students.values())


def _sortable_name(entry: Entry) -> str:
    """Return the name as "Last, First", whether it is in one column or in two."""
    parts = (entry.values.get("last_name"), entry.values.get("first_name"))
    return entry.values.get("name") or ", ".join(part for part in parts if part)


def _student(entry: Entry) -> Student:
    if entry.has_extra_cells:
        raise LabproofError(
            f"line {entry.line} has more cells than the heading. Put quotes around a name that "
            "holds the separator."
        )
    student_id = _without_a_point(entry.values.get("id", ""))
    if _ROUNDED_NUMBER.fullmatch(student_id):
        raise LabproofError(
            f"line {entry.line} has the id {student_id}, which a spreadsheet has rounded. Download "
            "the roster again, and use it without saving it from the spreadsheet."
        )
    if not is_usable_id(student_id):
        raise LabproofError(
            f"line {entry.line} has the id {student_id[:60]!r}. Give each student an id of "
            "letters, digits and . _ - + @, and delete rows that are not students."
        )
    first_name = entry.values.get("first_name")
    last_name = entry.values.get("last_name")
    if not first_name and not last_name:
        first_name, last_name = _first_and_last(entry.values.get("name", ""))
    return Student(
        id=student_id,
        first_name=first_name or None,
        last_name=last_name or None,
        email=entry.values.get("email") or None,
        lms_user_id=_without_a_point(entry.values.get("lms_user_id", "")) or None,
    )


def _without_a_point(text: str) -> str:
    number = _WHOLE_NUMBER_WITH_A_POINT.fullmatch(text)
    return number[1] if number else text


def _first_and_last(full_name: str) -> tuple[str, str]:
    """Split "Last, First". Any other name, such as "Martin King, Jr.", is kept as the last."""
    before, comma, after = full_name.rpartition(",")
    after = after.strip()
    if not comma or after.rstrip(".").upper() in _NAME_SUFFIXES:
        return "", full_name
    return after, before
