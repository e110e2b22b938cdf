"""`labproof roster`, as a hurried instructor uses it."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.course import class_list
from labproof.course.layout import Layout
from labproof.course.roster import Student
from labproof.course.roster_changes import RosterChanges
from support.commands import labproof
from support.courses import Course, answer, check

HEADING = "netid,first name,last name,email"
ADA, BO, CY = "ada,Ada,Byron,ada@example.edu", "bo,Bo,Li,bo@example.edu", "cy,Cy,Roy,"


def roster(*rows, flags=(), status=0, heading=HEADING):
    Path("roster.csv").write_text("\n".join([heading, *rows]), encoding="utf-8")
    result = labproof("roster", "roster.csv", *flags)
    assert result.exit_code == status, result.output
    return result.output


def exported():
    return {
        row["student"]: row for row in json.loads(labproof("export", "--format", "json").stdout)
    }


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    cells = [answer("code", "x = 1"), check("test", "assert x == 1", 2)]
    course = Course.make(tmp_path_factory.mktemp("graded") / "course", cells)
    (course.root / "nbgrader_config.py").write_text(
        "from labproof.autograde import configure\nconfigure(c)\n"
    )
    course.submit("bo", course.handout(code="x = 1"))
    course.autograde()
    return course


@pytest.fixture
def course(graded, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(graded.root, tmp_path / "course"))
    roster(ADA, BO, CY)
    return Course(Path.cwd())


def test_it_shows_each_change_and_applies_it(course):
    printed = roster("ada,Ada,Lovelace,", CY, "di,Di,Wu,")
    assert printed.splitlines() == [
        "added    di (Di Wu)",
        "gone     bo (Bo Li): their work in ps is kept",
        "changed  ada: last name is Lovelace, was Byron",
        "1 added, 0 back, 1 gone, 1 changed. With this roster the class has 3.",
    ]
    rows = exported()
    assert list(rows) == ["ada", "cy", "di"]
    assert (rows["ada"]["last_name"], rows["ada"]["email"]) == ("Lovelace", "ada@example.edu")


def test_a_student_who_comes_back_has_their_grade(course):
    before = exported()
    assert before["bo"]["score"] == 2
    roster(ADA, CY, flags=["--by", "registrar"])
    assert "bo" not in exported()
    assert "back     bo (Bo Li)" in roster(ADA, BO.replace("bo,", "BO,"), CY)
    assert exported() == before
    assert "registrar" in labproof("history", "bo").stdout


def test_a_dry_run_and_a_second_run_write_nothing(course):
    gradebook = course.root / "gradebook.db"
    before = gradebook.read_bytes()
    assert "gone     cy" in roster(ADA, BO, "di,,,", flags=["--dry-run"])
    assert gradebook.read_bytes() == before
    roster(ADA, BO, "di,,,")
    applied = gradebook.read_bytes()
    assert roster(ADA, BO, "di,,,").startswith("0 added, 0 back, 0 gone, 0 changed.")
    assert gradebook.read_bytes() == applied != before


def test_ids_in_another_case_and_names_in_one_column_are_no_change(course):
    printed = roster("ADA,Ada Byron", "Bo,Bo Li", 'cy,"Roy, Cy"', heading="login,name")
    assert printed.startswith("0 added, 0 back, 0 gone, 0 changed.")
    assert exported()["ada"]["last_name"] == "Byron"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["9001,,,", "9002,,,"], "ids such as ada, and the file such as 9001"),
        (["9001,Ada,Byron,", "9002,Bo,Li,"], "ada would be dropped and 9001 added"),
        ([ADA, "bo2,Robert,Li,BO@example.edu", CY], "bo would be dropped and bo2 added"),
    ],
)
def test_ids_of_another_kind_are_refused(course, rows, cause):
    before = exported()
    assert cause in roster(*rows, status=2)
    assert cause in roster(*rows, flags=["--dry-run"], status=2)
    assert exported() == before


def test_ids_that_a_spreadsheet_took_for_numbers_do_no_harm(course):
    roster(ADA, BO, CY, "007,,,", "123456789012,,,")
    assert roster(ADA, BO, CY, "007,,,", "123456789012.0,,,").startswith("0 added, 0 back, 0 gone")
    assert "007 would be dropped" in roster(ADA, BO, CY, "7,,,", "123456789012,,,", status=2)
    assert "has rounded" in roster(ADA, BO, CY, "007,,,", "1.23457E+11,,,", status=2)


def test_one_sections_file_is_refused_unless_it_is_forced(course):
    roster(ADA, BO, CY, *(f"s{number},,," for number in range(4)))
    assert "would drop 4 of 7 students" in roster(ADA, BO, CY, status=2)
    assert len(exported()) == 7
    roster(ADA, BO, CY, flags=["--force"])
    assert len(exported()) == 3


def test_someone_who_is_only_a_folder_can_go_and_come_back(course):
    course.submit("Zed", course.handout())
    assert "Zed" in exported()
    assert "gone     Zed: their work in ps is kept; if this id is mistyped" in roster(ADA, BO, CY)
    assert "Zed" not in exported()
    assert "gone  " not in roster(ADA, BO, CY)
    assert "back     Zed (Zed Ng)" in roster(ADA, BO, CY, "zed,Zed,Ng,")
    assert exported()["Zed"]["status"] == "ungraded"


def test_someone_who_is_only_a_folder_is_enrolled_by_the_roster(course):
    course.submit("zed", course.handout())
    assert "added    zed (Zed Ng): their work was here" in roster(ADA, BO, CY, "zed,Zed,Ng,")
    assert exported()["zed"]["last_name"] == "Ng"


def test_a_group_keeps_the_grade_for_work_that_a_dropped_member_handed_in(course):
    Path("pairs.csv").write_text("group,student\nred,bo\nred,cy\n")
    Path("labproof.toml").write_text('[homework.ps]\ngroups = "pairs.csv"\n')
    assert "group red of ps stays as it is" in roster(ADA, CY)
    course.autograde()
    assert {name: row["score"] for name, row in exported().items()} == {"ada": None, "cy": 2}


def test_while_a_grader_runs_only_a_dry_run_works(course, monkeypatch):
    monkeypatch.setattr(class_list, "_SECONDS_TO_WAIT_FOR_A_GRADER", 0)
    with Layout.find(course.root).lock():
        assert "Try again when it has finished" in roster(ADA, BO, status=2)
        assert "gone     cy" in roster(ADA, BO, flags=["--dry-run"])
    assert "cy" in exported()


IDS = st.sets(st.sampled_from("abcdefgh"))


@given(IDS, IDS, IDS, st.booleans())
def test_the_class_becomes_the_roster_whatever_it_was(present, dropped, listed, in_capitals):
    known = [Student(each) for each in present | dropped]
    students = [Student(each.upper() if in_capitals else each) for each in listed]
    changes = RosterChanges.between(known, dropped, students)
    assert sorted(each.id.lower() for each in changes.new_class) == sorted(listed)
    assert {each.id for each in changes.gone} == present - dropped - listed
    assert {each.id for each in changes.back} == dropped & listed
