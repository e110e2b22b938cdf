"""What the source notebook's own run decides."""

import pytest

from support.courses import Course, answer, check


@pytest.fixture(scope="module")
def standings(tmp_path_factory):
    """The solution uses a package that this machine lacks, as in a new environment."""
    cells = [
        answer("code", "import never_installed, also_absent\nx = 1"),
        check("test", "assert x == 1", 1),
    ]
    course = Course.make(tmp_path_factory.mktemp("trial") / "course", cells)
    course.submit("like-the-source", course.handout(code="import never_installed\nx = 1"))
    course.submit("another-way", course.handout(code="x = 1"))
    course.submit("other-order", course.handout(code="import also_absent, never_installed\nx = 1"))
    course.submit("wrong", course.handout(code="x = 2"))
    course.autograde(status=1)
    return course.standings()


@pytest.mark.parametrize("student", ["like-the-source", "other-order"])
def test_a_package_that_the_source_lacks_too_is_an_error_and_no_zero(standings, student):
    row = standings[student]
    assert (row.status, row.score) == ("error", None)
    assert "cannot import never_installed. Install that" in row.reasons[0]


def test_an_answer_that_does_without_it_is_graded(standings):
    assert standings["another-way"].score == 1


def test_a_wrong_answer_with_no_failed_import_is_graded(standings):
    assert standings["wrong"].score == 0


def test_a_librarys_own_words_for_what_the_source_lacks_too_are_an_error(tmp_path):
    needs_more = "raise ImportError('Missing optional dependency: no_such_engine.')\nx = 1"
    course = Course.make(tmp_path, [answer("code", needs_more), check("test", "assert x == 1", 1)])
    course.submit("like-the-source", course.handout(code=needs_more))
    course.submit("own-mistake", course.handout(code="x = 2"))
    course.autograde(status=1)
    rows = course.standings()
    assert (rows["like-the-source"].score, rows["own-mistake"].score) == (None, 0)
    assert "fails with: Missing optional dependency" in rows["like-the-source"].reasons[0]


def test_a_file_that_students_hand_in_is_no_lacking_package(tmp_path):
    course = Course.make(tmp_path, [check("test", "import my_code", 1)])
    for student in ("ada", "bob", "forgot"):
        course.submit(student, course.handout())
    for student in ("ada", "bob"):
        course.submit(student, "", "my_code.py")
    course.autograde()
    scores = {student: row.score for student, row in course.standings().items()}
    assert scores == {"ada": 1, "bob": 1, "forgot": 0}
    assert course.standings()["forgot"].reasons == ["hw.ipynb: the grader has no module my_code."]
