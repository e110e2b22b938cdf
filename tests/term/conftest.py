import pytest

from support import term_course
from support.term_course import autograde, hand_in
from support.term_model import Term


@pytest.fixture(scope="session")
def graded(tmp_path_factory):
    """ann has 4 + 10 + 4. bo and cy have the same log, and bo's essay is not marked."""
    folder = tmp_path_factory.mktemp("events")
    course = term_course.copy_course(term_course.make_course(folder / "new"), folder / "course")
    term_course.write_course_file(course, Term())
    hand_in(course, "ann", proof=2100.5)
    hand_in(course, "bo")
    hand_in(course, "cy", essay="")
    autograde(course)
    course.mark("ann", "essay", 10, "Fair.")
    return course


@pytest.fixture
def course(graded, tmp_path, monkeypatch):
    course = term_course.copy_course(graded, tmp_path / "course")
    monkeypatch.chdir(course.root)
    return course
