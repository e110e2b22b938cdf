"""The course chooses the labs, and its homework reaches a student who has only a download."""

import io
import re
import shutil
import zipfile
from contextlib import chdir
from pathlib import Path

import nbformat
import pytest

from labproof.errors import LabproofError
from labproof.student.progress import Progress
from labproof.student.table import progress_table
from labproof.student.uploads import add_homework
from labproof.student.workspace import fill_workspace, renew_files
from support.commands import labproof
from support.small_homework import COURSE_FILE, make_course, save_in_the_lab, update

WORK = Path("work")
CHOICE = f'{COURSE_FILE}labs = ["minilm", "intro", "setup"]\n'


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """It has edited lab setup, starting from the released copy, and has a lesson of its own."""
    course = make_course(tmp_path_factory.mktemp("choosy") / "course")
    (course.root / "labs").mkdir()
    released = (course.root / "release/labproof-labs/setup.ipynb").read_text()
    for name, title in (("setup", "Our own set-up"), ("intro", "Welcome")):
        path = course.root / f"labs/{name}.ipynb"
        path.write_text(released.replace("Setup: what can this machine do?", title))
        save_in_the_lab(path, "the instructor's own run")
    update(course, CHOICE)
    return course


def notebook_of(course):
    return (course.root / "release/scale/scale-homework.ipynb").read_bytes()


def zip_of(course):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("__MACOSX/Week 1/._scale-homework.ipynb", "")
        for path in (course.root / "release/scale").glob("[!.]*"):
            archive.write(path, f"Week 1/{path.name}")
    return packed.getvalue()


@pytest.mark.parametrize("download", [notebook_of, zip_of])
def test_students_see_only_the_courses_labs_in_its_order(course, download):
    fill_workspace(WORK)
    assert add_homework(WORK, "download (1)", download(course)).startswith("Added scale")
    renew_files(WORK)
    titles = re.findall(r"\| \d\. \[(\w+)", progress_table(Progress(WORK), {}))
    assert titles == ["MiniLM", "Welcome", "Our"]
    assert sorted(path.stem for path in WORK.glob("labs/*")) == ["intro", "minilm", "setup"]
    assert (WORK / "scale/given.py").is_file() and not (WORK / "homework").exists()
    lesson = (WORK / "labs/setup.ipynb").read_text()
    assert "the instructor's own run" not in lesson and "luggage" not in lesson


def test_the_released_labs_are_the_courses_with_one_first_cell(course):
    folder = course.root / "release/labproof-labs"
    assert sorted(path.stem for path in folder.iterdir()) == ["intro", "minilm", "setup"]
    lesson = nbformat.read(folder / "setup.ipynb", as_version=4)
    assert lesson.cells[1].source.startswith("# Our own set-up")


def test_work_in_a_lab_is_kept_when_the_course_drops_or_replaces_it(course):
    fill_workspace(WORK)
    for lab in ("tpu", "setup"):
        save_in_the_lab(WORK / f"labs/{lab}.ipynb", "mine")
    add_homework(WORK, "download", notebook_of(course))
    renew_files(WORK)
    assert all("mine" in (WORK / f"labs/{lab}.ipynb").read_text() for lab in ("tpu", "setup"))
    table = progress_table(Progress(WORK), {})
    assert "tpu" not in table and "[newer version](updates/" in table


def test_adding_a_homework_again_keeps_the_answers(course):
    add_homework(WORK, "download", notebook_of(course))
    (WORK / "scale/scale-homework.ipynb").write_text("mine")
    (WORK / "scale/given.py").unlink()
    assert "You have scale already" in add_homework(WORK, "download", zip_of(course))
    assert (WORK / "scale/given.py").is_file()
    assert (WORK / "scale/scale-homework.ipynb").read_text() == "mine"


@pytest.mark.parametrize("content", [b"", b"%PDF-1.4", b'{"cells": []}', b"PK\x05\x06" + bytes(18)])
def test_what_is_no_homework_is_refused(content):
    with pytest.raises(LabproofError, match="is not a homework"):
        add_homework(WORK, "download", content)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('labs = ["setup", "MiniLM"]', "Did you mean 'minilm'"),
        ('labs = "setup, minilm"', "a list of names"),
        ('labs = ["setup", "setup"]', "each once"),
        ('labs = ["../x"]', "a list of names"),
        ('install = "--index-url x"', "what follows `pip install`"),
        ('labs = ["setup"]', "so every proof would be for that id"),
    ],
)
def test_an_instructors_mistake_is_named(course, line, says):
    root = shutil.copytree(course.root, Path("course").absolute(), symlinks=True)
    (root / "nbgrader_config.py").write_text("")
    lesson = root / "labs/setup.ipynb"
    lesson.write_text(lesson.read_text().replace('student = \\"\\"', "student = 'me'"))
    (root / "labproof.toml").write_text(line)
    with chdir(root):
        assert says in labproof("update").stderr


def test_a_notebook_in_labs_goes_out_only_if_listed_and_never_with_a_solution():
    course = make_course(Path("course").absolute())
    (course.root / "labs").mkdir()
    shutil.copy(course.root / "source/scale/scale-homework.ipynb", course.root / "labs/key.ipynb")
    assert "key.ipynb in labs/ goes to nobody" in update(course, COURSE_FILE)
    assert not list(course.root.glob("release/**/key.ipynb"))
    with pytest.raises(AssertionError, match="holds the marker 'BEGIN SOLUTION'"):
        update(course, f'{COURSE_FILE}labs = ["key"]')
