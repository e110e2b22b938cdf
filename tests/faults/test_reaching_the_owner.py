"""Work reaches its owner, one student's bad file affects only them, and times are not made up."""

import csv
import io
import json
import shutil
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from support.archives import zipped
from support.commands import labproof
from support.courses import Course, answer, as_stock_left_it, check

CELLS = [answer("code", "def double(x): return 2 * x"), check("test", "assert double(21) == 42", 4)]
RIGHT = "def double(x): return 2 * x"
WRONG = "def double(x): return 0"
COURSE_FILE = 'timezone = "UTC"\n[homework.ps]\ndue = 2027-01-29 17:00:00\n[late]\nper_day = 0.1\n'
BEFORE_IT_IS_DUE = (2027, 1, 28, 12, 0, 0)
FOUR_DAYS_LATER = (2027, 2, 2, 18, 0, 0)
NAMES = "ann bea cy dee eve fay gus hal ivy jo kim lee max"
WORKSHEET = """\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum grade","Grade can be changed","Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 55","Jo Jo",jo@x.edu,"Submitted for grading -  - ",,4.00,Yes,"Friday, 29 January 2027, 4:58 PM",-,
"Participant 56","Kim Kim",kim@x.edu,"Submitted for grading - 5 mins late -  - ",,4.00,Yes,"Friday, 29 January 2027, 5:05 PM",-,
"Participant 57","Max Max",max@x.edu,"No submission -  - ",,4.00,Yes,-,-,
"""


def new_course(root, cells, **more_notebooks):
    course = Course.make(root, cells, **more_notebooks)
    (root / "labproof.toml").write_text(COURSE_FILE)
    course.sql("UPDATE assignment SET duedate = '2027-01-29 17:00:00.000000'")
    rows = [f"{name},{name},{name},{name}@x.edu" for name in NAMES.split()]
    (root / "roster.csv").write_text("\n".join(["id,first,last,email", *rows]))
    return course


def collect(course, download, *options):
    with chdir(course.root):
        Path("download.zip").write_bytes(download)
        return labproof(
            "collect", "ps", "download.zip", "--roster", "roster.csv", "--timezone", "UTC", *options
        ).output


def grade(course):
    course.autograde("--LabProof.check_source=False", status=None)


def exported(course):
    with chdir(course.root):
        return {
            row["student"]: row for row in json.loads(labproof("export", "--format", "json").stdout)
        }


def standing(course, student):
    row = exported(course)[student]
    return row["status"], row["score"]


def damaged(download, name):
    """Return the zip with one byte of one member's data changed."""
    entry = zipfile.ZipFile(io.BytesIO(download)).getinfo(name)
    changed = bytearray(download)
    changed[entry.header_offset + 30 + len(name) + entry.compress_size // 2] ^= 0xFF
    return bytes(changed)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """A class that is collected from several downloads, and then graded once."""
    course = new_course(tmp_path_factory.mktemp("owner") / "course", CELLS)
    right, wrong = (json.dumps(course.handout(code=code)) for code in (RIGHT, WRONG))
    course.submit("cy", wrong)
    course.submit("cy", "soon", "timestamp.txt")
    course.submit("eve", wrong)
    course.submit("eve", "2027-01-20 12:00:00 UTC", "timestamp.txt")
    bad_files = {
        f"ann/{'作业' * 50}.ipynb": right,
        "bea/hw.ipynb": right,
        "bea/timestamp.txt": "soon",
        "cy/hw.ipynb": right,
        "dee/hw.ipynb": right,
        "dee/data": "a file",
        "dee/data/more.txt": "in a folder of the same name",
        "eve/hw.ipynb": right,
        "fay/hw.ipynb": right,
    }
    course.bad_files_output = collect(
        course, damaged(zipped(bad_files, BEFORE_IT_IS_DUE), "eve/hw.ipynb")
    )

    course.submit("gus", right, "hw/hw.ipynb")
    course.submit("gus", b"\0\5\x16\7\0\2\0\0Mac OS X", "__MACOSX/hw/._hw.ipynb")
    course.submit("hal", right, "hw (1).ipynb")
    course.submit("hal", b"", "Untitled.ipynb")

    canvas = {"ivyivy_LATE_4101_901_hw.ipynb": right, "leelee_4102_902_hw.ipynb": right}
    course.canvas_output = collect(course, zipped(canvas, FOUR_DAYS_LATER))
    moodle = {
        "Jo Jo_55_assignsubmission_file/hw.ipynb": right,
        "Kim Kim_56_assignsubmission_file/hw.ipynb": right,
    }
    course.moodle = zipped(moodle, FOUR_DAYS_LATER)
    collect(course, course.moodle)
    (course.root / "more.csv").write_text("id\na+b@x.edu\nप्रिया\n")
    collect(
        course,
        zipped({"a+b@x.edu_hw.ipynb": right, "प्रिया.ipynb": right}, BEFORE_IT_IS_DUE),
        "--roster",
        "more.csv",
    )
    grade(course)
    return course


@pytest.fixture(scope="module")
def in_two_parts(tmp_path_factory):
    """An assignment of two notebooks whose names end as Canvas's repeats do."""
    root = tmp_path_factory.mktemp("parts") / "course"
    course = new_course(root, [], **{"problem-1": CELLS, "problem-2": CELLS})
    first, second = (
        json.dumps(course.handout(name, code=RIGHT)) for name in ("problem-1", "problem-2")
    )
    files = {"annann_4101_901_problem-1.ipynb": first, "annann_4101_902_problem-2.ipynb": second}
    collect(course, zipped(files, BEFORE_IT_IS_DUE))
    course.submit("bea", first, "problem-1.ipynb")
    course.submit("bea", b"\0\5\x16\7", "__MACOSX/._problem-1.ipynb")
    course.submit("bea", new_notebook(cells=[new_code_cell()]), "Untitled.ipynb")
    for name in ("problem-1", "problem-2"):
        course.submit("cy", course.handout(name, code=RIGHT), f"{name}.ipynb")
    course.submit("cy", "2027-01-30 18:00:00 UTC", "timestamp.txt")
    grade(course)
    return course


def test_g19_numbered_notebooks_from_canvas_are_both_graded(in_two_parts):
    assert standing(in_two_parts, "ann") == ("graded", 8)


@pytest.mark.parametrize("student", ["ann", "bea", "cy", "dee"])
def test_g20_a_bad_name_or_timestamp_is_named_and_the_work_is_graded(course, student):
    assert standing(course, student) == ("graded", 4)
    assert f"{student}: " in course.bad_files_output


def test_g20_a_damaged_file_stops_nobody_else(course):
    assert standing(course, "fay") == ("graded", 4)


def test_g20_earlier_work_is_not_graded_in_place_of_damaged_work(course):
    assert standing(course, "eve") == ("error", None)
    assert "eve/hw.ipynb could not be copied" in " ".join(exported(course)["eve"]["reasons"])
    assert "Not collected: eve" in course.bad_files_output


@pytest.mark.parametrize("student", ["gus", "hal"])
def test_g22_clutter_or_an_empty_notebook_does_not_hide_the_homework(course, student):
    assert standing(course, student) == ("graded", 4)


def test_g22_nor_is_either_taken_for_a_part_that_was_not_handed_in(in_two_parts):
    assert standing(in_two_parts, "bea") == ("graded", 4)


@pytest.mark.parametrize("student", ["ivy", "jo", "kim"])
def test_g24_the_day_of_the_download_costs_no_points(course, student):
    assert standing(course, student) == ("review", None)
    assert "--times" in " ".join(exported(course)[student]["reasons"])


def test_g24_only_those_whom_canvas_calls_late_are_asked_about(course):
    assert standing(course, "lee") == ("graded", 4)
    assert "unknown for ivy:" in course.canvas_output


def test_g24_the_times_come_from_a_worksheet_or_a_person(course, tmp_path):
    copy = Course(shutil.copytree(course.root, tmp_path / "copy"))
    copy.configure()
    (copy.root / "worksheet.csv").write_text(WORKSHEET)
    collect(copy, course.moodle, "--times", "worksheet.csv")
    copy.submit("ivy", "2027-01-29 17:05:00 UTC", "timestamp.txt")
    grade(copy)
    assert [standing(copy, student) for student in ("jo", "kim", "ivy")] == [
        ("graded", 4),
        ("graded", 3.6),
        ("graded", 3.6),
    ]


@pytest.mark.parametrize("student", ["a+b@x.edu", "प्रिया"])
def test_an_id_with_a_plus_or_in_devanagari_gets_its_grade(course, student):
    assert standing(course, student) == ("graded", 4)


def test_new_work_of_the_same_time_does_not_inherit_a_result_of_stock_nbgraders(course, tmp_path):
    copy = Course(shutil.copytree(course.root, tmp_path / "copy"))
    copy.configure()
    as_stock_left_it(copy)
    assert standing(copy, "lee") == ("graded", 4)
    wrong = json.dumps(copy.handout(code=WRONG))
    collect(copy, zipped({"leelee_4102_903_hw.ipynb": wrong}, FOUR_DAYS_LATER))
    assert standing(copy, "lee") == ("ungraded", None)


def test_moodle_gets_the_late_penalty_although_it_takes_no_negative_grade(in_two_parts):
    with chdir(in_two_parts.root):
        result = labproof("export", "--format", "moodle", "--by-question")
    rows = {row["Username"]: row for row in csv.DictReader(io.StringIO(result.stdout))}

    def grades(student):
        return [value for column, value in rows[student].items() if column.startswith("ps: ")]

    assert grades("cy") == ["3.2", "3.2"]
    assert grades("ann") == ["4.0", "4.0"]
    assert grades("max") == ["-", "-"]
    assert "1.6 taken off" in rows["cy"]["ps lateness"]
    assert "ps: problem-1/test (4)" in result.stderr
