import json
import shutil
import zipfile
from pathlib import Path

import pytest

from support import term_course
from support.archives import zipped
from support.commands import labproof
from support.courses import Course, answer, check

_SETTINGS = "c.LabProof.isolation = 'off'\nc.LabProof.check_source = False"


@pytest.fixture(scope="module")
def graded_course(tmp_path_factory):
    cells = [answer("code", "number = 42"), check("test", "assert number", 6)]
    root = tmp_path_factory.mktemp("zip")
    course = Course.make(root, cells, _SETTINGS, files={term_course.DATA_FILE: ""})
    for student, name, number in (("ann", "Ann Lee", "4101"), ("bo", "Bo_Ek", "4102")):
        add = "INSERT INTO student (id, last_name, lms_user_id) VALUES (?, ?, ?)"
        course.sql(add, student, name, number)
        course.submit(student, course.handout(code="number = 42"))
    term_course.autograde(course)
    return course


@pytest.fixture
def course(graded_course, tmp_path):
    course = Course(shutil.copytree(graded_course.root, tmp_path, dirs_exist_ok=True))
    course.configure(_SETTINGS)
    return course


def collect(course, *names):
    notebook = json.dumps(course.handout(code="number = 42"))
    Path("all.zip").write_bytes(zipped(dict.fromkeys(names, notebook)))
    assert f"{len(names)} unchanged" in labproof("collect", "ps", "all.zip").output
    term_course.autograde(course)  # as the work now has a time


def packed():
    result = labproof("push", "ps", "--zip", "back.zip")
    assert result.exit_code == 0, result.output
    with zipfile.ZipFile("back.zip") as archive:
        return result.output, {name: archive.read(name).decode() for name in archive.namelist()}


def test_canvas_finds_each_page_by_two_numbers(course):
    collect(course, "annlee_LATE_4101_901_hw.ipynb")
    printed, pages = packed()
    assert pages == {"student_4101_901_feedback-hw.html": course.feedback("ann")}
    assert "Left out: bo: No file of theirs is known in Canvas" in printed


def test_moodle_finds_each_page_by_its_participant_and_ungraded_work_has_none(course):
    collect(
        course, "Ann Lee_7_assignsubmission_file/hw.ipynb", "Bo_Ek_8_assignsubmission_file_hw.ipynb"
    )
    course.submit("ann", "changed", "notes.txt")
    printed, pages = packed()
    assert list(pages) == ["Bo Ek_8_assignsubmission_file_feedback-hw.html"]
    assert "1 ungraded" in printed


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["back.zip"], "on the download again"),
        (["gradebook.db"], "must end in .zip"),
        (["back.zip", "--dry-run"], "posts nothing"),
    ],
)
def test_no_zip_is_made(course, arguments, said):
    result = labproof("push", "ps", "--zip", *arguments)
    assert (result.exit_code, said in result.stderr) == (2, True)
    assert not Path("back.zip").exists()
