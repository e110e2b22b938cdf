"""Reading a table of who handed in when, such as Moodle's offline grading worksheet."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import product
from pathlib import Path

from labproof.course import roster
from labproof.course.roster import Student
from labproof.course.sheets import read_sheet
from labproof.deadlines import in_utc
from labproof.errors import LabproofError
from labproof.system.tables import Entry, read_table

_HEADINGS = {
    **roster.HEADINGS,
    "time": (
        "lastmodifiedsubmission",
        "submittedat",
        "timesubmitted",
        "submissiontime",
        "submissiondate",
        "datesubmitted",
        "handedin",
        "timestamp",
        "datetime",
        "time",
        "submitted",
        "date",
    ),
}
_NO_TIME = ("", "-")  # the dash is Moodle's, for a student who handed in nothing
# Read with the commas taken out. A day or a month first, in digits, could be either, and is not.
_DAYS = ("%A %d %B %Y", "%A %B %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y", "%Y-%m-%d")
_CLOCKS = ("%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%H:%M", "%H:%M:%S")


@dataclass(frozen=True)
class GivenTime:
    line: int
    student: Student  # as the table describes them, which may be without an id
    time: datetime  # in UTC


def read_times(path: Path, zone: str) -> list[GivenTime]:
    """Return the rows of a CSV or Excel file that hold a time. One with no zone is in `zone`."""
    return read_sheet(path, partial(_given_times, zone=zone))


def _given_times(text: str, zone: str) -> list[GivenTime]:
    table = read_table(text, _HEADINGS, needed="time")
    if table is None or len(table.columns) == 1:
        raise LabproofError(
            "no columns of students and of times were found. Put the headings id and time above "
            "them. Download Moodle's worksheet with your language there set to English."
        )
    given = []
    for entry in table.entries():
        if entry.has_extra_cells:
            raise LabproofError(
                f"line {entry.line} has more cells than the heading. Put quotes around a name or "
                "a time that holds the separator."
            )
        if entry.values.get("time", "") not in _NO_TIME:
            given.append(GivenTime(entry.line, _student(entry), _time(entry, zone)))
    if not given:
        raise LabproofError("there are no times under the heading. Add a row for each student.")
    return given


def _student(entry: Entry) -> Student:
    return Student(
        id=entry.values.get("id", ""),
        first_name=entry.values.get("first_name"),
        last_name=entry.values.get("last_name") or entry.values.get("name"),
        email=entry.values.get("email"),
        lms_user_id=entry.values.get("lms_user_id"),
    )


def _time(entry: Entry, zone: str) -> datetime:
    written = entry.values["time"]
    what = f"the time on line {entry.line}"
    if ":" not in written:  # a day alone would count as its last second, which may be late
        raise LabproofError(
            f"{what} is {written!r}. Write the day and the time of day: 2027-02-05 16:58."
        )
    for day, clock in product(_DAYS, _CLOCKS):
        with suppress(ValueError):
            moment = datetime.strptime(written.replace(",", " "), f"{day} {clock}")
            return in_utc(moment, zone, what)
    return in_utc(written, zone, what)
