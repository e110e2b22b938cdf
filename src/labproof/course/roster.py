"""Reading a class list as spreadsheets and learning systems save it."""

import csv
import io
import re
import unicodedata
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.proof.logs.terminal import plain_text
from labproof.system.tables import Entry, Table, read_table

if TYPE_CHECKING:
    from openpyxl.cell.read_only import ReadOnlyCell

MAX_BYTES = 16 * 2**20
_HEADINGS = {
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
# An id is a folder's name, part of nbgrader's file names, and a pattern in its searches.
_USABLE_ID = re.compile(r"\w[\w.@'-]{0,127}")


@dataclass(frozen=True)
class Student:
    id: str
    first_name: str | None = None
    last_name: str | None = None
    email: str | None = None
    lms_user_id: str | None = None


def read_roster(path: Path) -> list[Student]:
    """Return the students in a CSV or Excel file, each once."""
    if path.stat().st_size > MAX_BYTES:
        raise LabproofError(f"{path} is over {MAX_BYTES >> 20} MiB, too large for a roster.")
    try:
        is_workbook = path.suffix.lower() == ".xlsx"
        text = _sheet_as_csv(path) if is_workbook else path.read_text("utf-8-sig")
        text = unicodedata.normalize("NFC", plain_text(text).replace("\0", ""))
        table = read_table(text, _HEADINGS, needed="id")
        if table is None:
            raise LabproofError(
                "no column of student ids was found. Put a heading such as id, username or NetID "
                "above that column, and save the file as “CSV UTF-8”."
            )
        return _students(table)
    except UnicodeDecodeError as error:
        raise LabproofError(f"{path} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    except (csv.Error, LabproofError) as error:
        raise LabproofError(f"{path}: {error}") from error


def _sheet_as_csv(path: Path) -> str:
    """Return the sheet that an Excel workbook was saved open at, as CSV."""
    import openpyxl

    out = io.StringIO()
    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            for row in book.active.iter_rows(max_col=100):
                csv.writer(out).writerow(_displayed(cell) for cell in row)
                if out.tell() > MAX_BYTES:
                    raise LabproofError("the sheet is too large for a roster.")
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise LabproofError("it is not a readable workbook. Save it as “CSV UTF-8”.") from error
    return out.getvalue()


def _displayed(cell: "ReadOnlyCell") -> str:
    """Return a cell's text, with the leading zeros that Excel shows an id such as 007 with."""
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value)


def _students(table: Table) -> list[Student]:
    students: dict[str, Student] = {}
    for entry in table.entries():
        if entry.values.get("name", "").casefold() in _NOT_STUDENTS:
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


def _student(entry: Entry) -> Student:
    if entry.has_extra_cells:
        raise LabproofError(
            f"line {entry.line} has more cells than the heading. Put quotes around a name that "
            "holds the separator."
        )
    student_id = entry.values.get("id", "")
    if not _USABLE_ID.fullmatch(student_id):
        raise LabproofError(
            f"line {entry.line} has the id {student_id[:60]!r}. Give each student an id of "
            "letters, digits and . _ - @, and delete rows that are not students."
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
        lms_user_id=entry.values.get("lms_user_id") or None,
    )


def _first_and_last(full_name: str) -> tuple[str, str]:
    """Split "Last, First". Any other name, such as "Martin King, Jr.", is kept as the last."""
    before, comma, after = full_name.rpartition(",")
    after = after.strip()
    if not comma or after.rstrip(".").upper() in _NAME_SUFFIXES:
        return "", full_name
    return after, before
