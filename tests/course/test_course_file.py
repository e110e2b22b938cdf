import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.deadlines import LatePolicy, in_utc
from labproof.errors import LabproofError
from labproof.settings import find_course
from labproof.sites.profiles.site import find_site
from support.commands import labproof
from support.courses import Course, answer, check

ZONE = 'timezone = "America/Chicago"\n'


def course_from(text):
    Path("labproof.toml").write_text(text)
    return find_course(Path.cwd())


@pytest.mark.parametrize(
    "due",
    [
        "2027-02-05 17:00:00",
        "2027-02-05T23:00:00Z",
        '"2027-02-05 17:00"',
        '"2027/2/5 17:00"',
        '"2027-02-05 18:00-05:00"',
        '"2027-02-05 13:00-10:00"',
        '"2027-02-06 04:30+05:30"',
        '"2027-02-05 23:00:00 UTC"',
    ],
)
def test_a_due_date_as_people_write_it(due):
    assert course_from(f"{ZONE}[homework.a]\ndue = {due}").homework == {
        "a": datetime(2027, 2, 5, 23)
    }


@pytest.mark.parametrize(
    ("written", "hour"), [(" 09:00:00-10:00", 19), ("T09:00-10:00", 19), (" 00:00-05:00", 5)]
)
def test_an_offset_that_is_greater_than_the_time_is_still_an_offset(written, hour):
    assert in_utc(f"2027-02-05{written}", "", "it") == datetime(2027, 2, 5, hour)


def test_a_day_alone_is_its_end_and_summer_time_counts():
    assert course_from(f"{ZONE}[homework.a]\ndue = 2027-07-05").homework["a"] == datetime(
        2027, 7, 6, 4, 59, 59
    )


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            f'{ZONE}[homework.a]\ndue = "02/05/2027"',
            "homework.a.due is '02/05/2027'. Write the year first",
        ),
        (f'{ZONE}[homework.a]\ndue = "2027-02-05 5:00 pm"', "24-hour"),
        (f'{ZONE}[homework.a]\ndue = "2027-02-05 17:00-18:00"', "a span of time"),
        (f'{ZONE}[homework.a]\ndue = "2027-02-05 9:00-10:30"', "a span of time"),
        (f"{ZONE}[homework.a]\ndue = 2027-02-05 17:00:00-18:00", "a span of time"),
        ("[homework.a]\ndue = 2027-02-05", "needs a time zone"),
        ('timezone = "Chicago"\n[homework.a]\ndue = 2027-02-05', "is no time zone"),
        ('homework = ["a"]', "a heading of its own"),
        ("[homework.a]\ndeu = 1", "Did you mean 'due'"),
        ("[late]\nper_day = 10", "late.per_day is 10: give a share from 0 to 1"),
        ("[late]\nper_day = true", "late.per_day is True"),
        ("[late]\ngrace_minutes = -1", "from 0 to 100,000"),
        ("[late]\nperday = 0.1", "Did you mean 'per_day'"),
        ("late = 0.1", r"write a \[late\] section"),
        ('[credit]\nverified = "1"', "credit.verified is '1'"),
        ("[credit]\nverified = nan", "from 0 to 1"),
        ("[credit]\nreview = 1", "The choices are: evidenced, rejected, verified"),
        ("credit = 1", r"write a \[credit\] section"),
        ('[models]\nminilm = "bert_tiny"', "models.minilm is 'bert_tiny': give a list"),
        ('[models]\nminilm = [" "]', "give a list of names"),
        ('site = " "', "site is ' ': give text in quotes"),
    ],
)
def test_a_mistake_is_named(text, says):
    with pytest.raises(LabproofError, match=says):
        course_from(text)


def test_what_is_left_out_has_its_default():
    course = course_from('term = " spring "\n[credit]\nevidenced = 0\n[late]\n[homework.a]')
    assert course.term == "spring"
    assert course.credit == {"verified": 1, "evidenced": 0, "rejected": 0}
    assert course.late == LatePolicy()
    assert course.homework == {"a": None}


@given(st.text("0123456789-/:T +Z", max_size=12))
def test_any_time_is_read_or_refused(text):
    with suppress(LabproofError):
        assert in_utc(f"2027-{text}", "UTC", "it").year in (2026, 2027, 2028)


@pytest.mark.parametrize(
    ("seconds_late", "penalty"),
    [(600, 0), (601, 2.5), (86400 + 600, 2.5), (86400 + 601, 5), (10**7, 6)],
)
def test_the_late_policy(seconds_late, penalty):
    policy = LatePolicy(per_day=0.25, at_most=0.6, grace_minutes=10)
    assert policy.late_submission_penalty("a", 10, seconds_late) == penalty


def test_the_site():
    course_from('site = "della:mig"')
    assert find_site("course").resources.queue == "mig"
    assert find_site("course:a100").resources.constraint == "gpu80"


LATE_SETTINGS = 'timezone = "UTC"\n[homework.ps]\ndue = 2027-02-05\n[late]\nper_day = 0.1\n'


@pytest.fixture(scope="module")
def graded_late(tmp_path_factory):
    """ada's right answer is two days late. It is graded with no `labproof update` first."""
    cells = [answer("a", "x = 1"), check("t", "assert x", 10)]
    course = Course.make(tmp_path_factory.mktemp("late") / "course", cells)
    course.submit("ada", course.handout(a="x = 1"))
    course.submit("ada", "2027-02-07 12:00:00 UTC", "timestamp.txt")
    (course.root / "labproof.toml").write_text(LATE_SETTINGS)
    course.autograde("--LabProof.check_source=False")
    course.sql("INSERT INTO student (id) VALUES ('bob')")
    return course


@pytest.fixture
def course(graded_late, tmp_path):
    copy = Course(shutil.copytree(graded_late.root, tmp_path, dirs_exist_ok=True))
    copy.configure()
    return copy


def standing(course, student):
    row = course.standings()[student]
    return row.status, row.score


def test_the_grader_applies_the_due_date_and_the_policy(course):
    assert standing(course, "ada") == ("graded", 8)


def test_a_new_policy_and_then_an_extension_change_a_grade_that_is_already_given(course):
    course_from(LATE_SETTINGS.replace("0.1", "0.2"))
    assert "ps: due 2027-02-05 23:59 UTC" in labproof("update").stdout
    assert standing(course, "ada") == ("graded", 6)
    assert labproof("extend", "ps", "ADA", "2027-02-06").exit_code == 0
    assert standing(course, "ada") == ("graded", 8)


def test_an_extension_is_no_submission(course):
    assert labproof("extend", "ps", "bob", "2027-03-01").exit_code == 0
    assert standing(course, "bob") == ("missing", None)


@pytest.mark.parametrize(
    ("student", "until", "says"),
    [("eve", "2027-03-01", "no student 'eve'"), ("bob", "2027-01-01", "before everyone's")],
)
def test_an_extension_that_makes_no_sense_is_refused(course, student, until, says):
    assert says in labproof("extend", "ps", student, until).stderr


def test_a_mistyped_homework_is_named(course):
    course_from(LATE_SETTINGS + "[homework.tpuu]")
    assert "Did you mean 'tpu'" in labproof("update").stderr


def test_a_lab_of_ones_own_gets_its_handout_in_a_course_with_no_course_file(tmp_path):
    Course.make(tmp_path, [answer("code", "x = 1")])
    assert labproof("new", "norms").exit_code == 0
    assert "norms: no due date" in labproof("update").stdout
    assert Path("release/norms/norms-homework.ipynb").is_file()
