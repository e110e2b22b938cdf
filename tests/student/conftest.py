from pathlib import Path

import pytest

from labproof.settings import COURSE_FILE_VARIABLE
from support.small_homework import Work, make_course


@pytest.fixture(autouse=True)
def with_a_jupyter_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.setenv(COURSE_FILE_VARIABLE, "")  # so that what a first cell sets is undone


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("small") / "course")


@pytest.fixture
def work(course):
    return Work.with_homework(course, Path("work"))
