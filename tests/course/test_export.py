import csv
import io
import json
from pathlib import Path

import pytest
from nbgrader.api import Gradebook

from support.commands import labproof
from support.courses import Course, answer, check, essay

PROOF = "labproof-minilm"


@pytest.fixture
def course(tmp_path, monkeypatch):
    course = Course.make(
        tmp_path / "course",
        [answer("code", "x = 1"), check("test", "assert x", 3), essay(PROOF, 2)],
    )
    with Gradebook(f"sqlite:///{course.root}/gradebook.db") as book:
        book.add_student("007", last_name="King, Jr.", first_name="=HYPERLINK(1)")
        book.add_student("absent", last_name="Nguyễn")
        for student, by_hand in (("007", 1.5), ("waiting", None)):
            book.update_or_create_student(student)
            book.add_submission("ps", student).notebooks[0].late_submission_penalty = 0.5
            book.find_grade("test", "hw", "ps", student).auto_score = 3
            book.find_grade(PROOF, "hw", "ps", student).manual_score = by_hand
            book.find_grade("test", "hw", "ps", student).extra_credit = 1
            book.db.commit()
    course.submit("new", course.handout())
    monkeypatch.chdir(course.root / "source")
    return course


def exported():
    return {
        row["student"]: row for row in json.loads(labproof("export", "--format", "json").stdout)
    }


def test_only_graded_work_has_a_score(course):
    found = {
        name: (row["status"], row["score"], row["max_score"]) for name, row in exported().items()
    }
    assert found == {
        "007": ("graded", 5, 5),
        "absent": ("missing", None, 5),
        "new": ("ungraded", None, 5),
        "waiting": ("review", None, 5),
    }


def test_names_stay_whole_and_no_cell_is_a_formula(course):
    graded, absent, *_ = csv.DictReader(io.StringIO(labproof("export").stdout))
    assert (graded["student"], graded["last_name"]) == ("007", "King, Jr.")
    assert graded["first_name"] == "'=HYPERLINK(1)"
    assert (absent["last_name"], absent["score"]) == ("Nguyễn", "")


def test_a_stored_record_of_format_1_is_read(course):
    records = course.root / ".labproof/records/ps"
    records.mkdir(parents=True)
    (records / "007.json").write_bytes(
        (Path(__file__).parents[1] / "fixtures/record-format-1.json").read_bytes()
    )
    assert exported()["007"]["verdict"] == "verified"


def test_outside_a_course_it_says_where_to_go():
    result = labproof("export")
    assert result.exit_code == 2
    assert "labproof init" in result.stderr


def test_a_stray_gradebook_above_makes_no_course(tmp_path, monkeypatch):
    (tmp_path / "gradebook.db").touch()
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert "There is no course here" in labproof("export").stderr

    (tmp_path / "source").mkdir()
    assert "gradebook.db cannot be read" in labproof("export").stderr


def test_only_work_that_is_missing_and_overdue_gets_zero(course):
    def scores(*flags):
        printed = labproof("export", "--format", "json", "--missing", "zero", *flags).stdout
        return [(row["status"], row["score"]) for row in json.loads(printed)]

    zeroed = [("graded", 5), ("missing", 0), ("ungraded", None), ("review", None)]
    assert scores()[1] == ("missing", None)  # with no due date it may not be out yet
    assert scores("--assignment", "ps") == zeroed
    (course.root / "labproof.toml").write_text('timezone = "UTC"\nhomework.ps.due = 2020-01-01')
    assert scores() == zeroed
    lines = {
        "csv": "absent,ps,test,0.0,3.0,missing",
        "canvas": "Nguyễn,,,absent,,0.0,0.0,0.0",
        "moodle": "absent,,,Nguyễn,0.0,0.0,missing,",
    }
    for kind, line in lines.items():
        result = labproof("export", "--format", kind, "--missing", "zero", "--by-question")
        assert line in result.stdout.splitlines()
        assert "missing" not in result.stderr

    labproof("extend", "ps", "absent", "2999-01-01")
    assert scores("--assignment", "ps")[1] == ("missing", None)
    assert "1 missing got no zero" in labproof("export", "--missing", "zero").stderr
