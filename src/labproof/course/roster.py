"""Reading a class list as spreadsheets and learning systems save it."""

import csv
import io
import re
import unicodedata
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.proof.logs.terminal import plain_text
from labproof.system.tables import find_table

MAX_BYTES = 16 * 2**20
# For each field, the headings that mean it, best first, without case, spaces or punctuation.
_HEADINGS = {
    "id": "netid username sisloginid loginid login userid studentid id idnumber sisuserid",
    "first_name": "firstname givenname first forename",
    "last_name": "lastname surname familyname last",
    "name": "name fullname studentname student",
    "email": "email emailaddress mail",
    "lms_user_id": "lmsuserid canvasid id",
}
# Rows that Canvas puts among the students.
_NOT_STUDENTS = ("points possible", "student, test")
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
    if path.stat().st_size > MAX_BYTES:
        raise LabproofError(f"{path} is over {MAX_BYTES >> 20} MiB, too large for a roster.")
    try:
        text = _sheet(path) if path.suffix.lower() == ".xlsx" else path.read_text("utf-8-sig")
        text = unicodedata.normalize("NFC", plain_text(text).replace("\0", ""))
        if not (table := find_table(text, _HEADINGS, "id")):
            raise LabproofError(
                "no column of student ids was found. Put a heading such as id, username or NetID "
                "above that column, and save the file as “CSV UTF-8”."
            )
        return _students(*table)
    except UnicodeDecodeError as error:
        raise LabproofError(f"{path} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    except (csv.Error, LabproofError) as error:
        raise LabproofError(f"{path}: {error}") from error


def _sheet(path: Path) -> str:
    """An Excel workbook's open sheet as CSV, with the zeros that an id is shown with."""
    import openpyxl

    out = io.StringIO()
    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            for row in book.active.iter_rows(max_col=100):
                csv.writer(out).writerow(map(_shown, row))
                if out.tell() > MAX_BYTES:
                    raise LabproofError("the sheet is too large for a roster.")
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise LabproofError("it is not a readable workbook. Save it as “CSV UTF-8”.") from error
    return out.getvalue()


def _shown(cell: Any) -> str:
    text = "" if cell.value is None else str(cell.value)
    padded = isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format)
    return text.zfill(len(cell.number_format)) if padded else text


def _students(rows: list[tuple[int, list[str]]], columns: dict[str, int]) -> list[Student]:
    (_, heading), *body = rows
    students: dict[str, Student] = {}
    for line, row in body:
        values = {field: row[place] for field, place in columns.items() if place < len(row)}
        name = values.pop("name", "")
        if not any(row) or row == heading or name.casefold() in _NOT_STUDENTS:
            continue
        if any(row[len(heading) :]):
            raise LabproofError(
                f"line {line} has more cells than the heading. Put quotes around a name that "
                "holds the separator."
            )
        identifier = values.pop("id", "")
        if not _USABLE_ID.fullmatch(identifier):
            raise LabproofError(
                f"line {line} has the id {identifier[:60]!r}. Give each student an id of letters, "
                "digits and . _ - @, and delete rows that are not students."
            )
        if name and not (values.get("first_name") or values.get("last_name")):
            last, comma, first = name.rpartition(",")
            is_suffix = first.strip().rstrip(".").upper() in ("JR", "SR", "II", "III", "IV")
            split = comma and not is_suffix
            values |= {
                "last_name": last if split else name,
                "first_name": first.strip() * bool(split),
            }
        student = Student(identifier, **{field: value or None for field, value in values.items()})
        if students.setdefault(fold(identifier), student) != student:
            raise LabproofError(f"line {line} gives the id {identifier!r} to a second student.")
    if not students:
        raise LabproofError("there are no students under the heading. Add a row for each.")
    return list(students.values())
