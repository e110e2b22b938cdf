from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.course.roster import Student, read_roster
from labproof.errors import LabproofError
from support.commands import labproof
from support.courses import Course

CLEAN = 'id,first_name,last_name\n007,Martin,"King, Jr."\nan,An,Nguyễn\n'
STUDENTS = [Student("007", "Martin", "King, Jr."), Student("an", "An", "Nguyễn")]


def read(content):
    Path("roster.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_roster(Path("roster.csv"))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Spring class;;\n;;\n Last Name ;FIRST NAME;NetID\nKing, Jr.;Martin; 007\n;;\nNguyễn;An;an\n",
        "sep=\t\nUsername\tGiven name\tSurname\n007\tMartin\tKing, Jr.\nan\tAn\tNguye\u0302\u0303n",
        'Student,SIS Login ID\n    Points Possible,\n"King, Jr., Martin",007\n"Nguyễn, An",an\n',
        CLEAN + CLEAN,
        CLEAN.replace(" Jr.", "\xa0Jr.\0"),
    ],
    ids=["clean", "windows", "titled", "tabs", "canvas", "pasted twice", "odd spaces"],
)
def test_reads_the_same_class(content):
    assert read(content) == STUDENTS


@pytest.mark.parametrize(
    "content",
    [
        'Student,ID,SIS User ID,SIS Login ID,Section,ps (7)\n,,,,,Manual Posting\n    Points Possible,,,,,4.00\n"Nguyễn, An",41,,an,A,\n"Student, Test",42,,9f3c,A,\n',
        "LastName,FirstName,ID,SIS Login ID,Section,ps (7)\n,,,,,Muted\n    Points Possible,,,,,4.00\nNguyễn,An,41,an,A,\nStudent,Test,42,9f3c,A,\n",
    ],
    ids=["a hidden assignment", "split names"],
)
def test_canvass_own_export_of_its_gradebook(content):
    assert read(content) == [Student("an", "An", "Nguyễn", lms_user_id="41")]


@pytest.mark.parametrize("student_id", ["a+b@x.edu", "प्रिया", "o'neil", "สมศักดิ์"])
def test_an_id_in_any_script_or_with_a_plus(student_id):
    assert read(f"id\n{student_id}") == [Student(student_id)]


def test_a_workbook_keeps_the_zeros_that_it_shows():
    book = openpyxl.Workbook()
    for row in (
        ["Spring"],
        ["ID", "First name", "Last name"],
        [7, "Martin", "King, Jr."],
        ["an", "An", "Nguyễn"],
    ):
        book.active.append(row)
    book.active["A3"].number_format = "000"
    book.save("roster.xlsx")
    assert read_roster(Path("roster.xlsx")) == STUDENTS


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "no column of student ids"),
        ("id\n", "no students"),
        ("id,name\n../x,X", "line 2 has the id '../x'"),
        ("id,name\n,X", "line 2 has the id ''"),
        ("id,Nom\na,X\n,Y", "line 3 has the id ''"),
        ("id\n" + "作" * 100, "line 2 has the id"),
        ("id\na*", "line 2 has the id"),
        ("id,name\na,X\nA,Y", "line 3 gives the id 'A' to a second"),
        ("id,name\na,King, Jr.", "more cells than the heading"),
        ("id,name\na,Müller".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_names_what_is_wrong(content, says):
    with pytest.raises(LabproofError, match=says):
        read(content)


@given(st.lists(st.sampled_from([*',;\t"\n\r\0 ', "id", "name", "a", "007"])).map("".join))
def test_any_text_gives_students_or_a_message(text):
    try:
        assert all(student.id for student in read(text))
    except LabproofError as error:
        assert "roster.csv" in str(error)


def test_init_enrols_the_roster_and_never_overwrites():
    Path("roster.csv").write_text(CLEAN)
    assert labproof("init", "course", "--roster", "roster.csv").exit_code == 0
    rows = Course(Path("course"), "minilm").standings()
    assert {name: row.last_name for name, row in rows.items()} == {
        "007": "King, Jr.",
        "an": "Nguyễn",
    }
    again = labproof("init", "course")
    assert again.exit_code == 2
    assert "already holds" in again.stderr
