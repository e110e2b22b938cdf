"""Labs that a course writes for itself: `source/NAME/NAME_lab.py`, beside its two notebooks."""

import re
from pathlib import Path

import tomlkit

from labproof import kit
from labproof.course.layout import Layout, is_course
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.labs import OWN_LAB_FILE, all_labs, find_lab
from labproof.lesson.lab import Lab
from labproof.settings import COURSE_FILE, find_course

_EXAMPLE = "example"
_FILE_NAMES = (OWN_LAB_FILE, "{}.ipynb", "{}-homework.ipynb")


def scaffold(layout: Layout, name: str) -> Path:
    """Copy the kit's worked example into the course under `name`, and return its folder."""
    _check_name(name)
    folder = layout.source(name)
    if folder.exists():
        raise LabproofError(f"{folder} is there already. Choose another name.")
    course = find_course(layout.root)  # a mistake in it must stop us before anything is made
    folder.mkdir(parents=True)
    for file in _FILE_NAMES:
        text = (kit.AUTOGRADER / _EXAMPLE / file.format(_EXAMPLE)).read_text(encoding="utf-8")
        write_atomically(folder / file.format(name), text.replace(_EXAMPLE, name))
    if course.homework is not None:
        _add_homework_heading(layout.root / COURSE_FILE, name)
    return folder


def own_lab_names(layout: Layout) -> list[str]:
    """Return the names of the folders in `source/` that hold a lab of the course's own."""
    folders = sorted(layout.source(".").glob("*"))
    return [each.name for each in folders if (each / OWN_LAB_FILE.format(each.name)).is_file()]


def lab_from(start: Path, name: str) -> Lab:
    """Return the lab called `name` for someone who works in the folder `start`.

    Inside a course, only the course's own source is run, and never a file in a submission.
    """
    start = start.absolute()
    # From the outside in, since a student may have made their submission look like a course.
    for folder in (*reversed(start.parents), start):
        if is_course(folder):
            return find_lab(name, Layout.find(folder).source(name))
    for folder in (start, start / name, start / "homework" / name):
        if (folder / OWN_LAB_FILE.format(name)).is_file():
            return find_lab(name, folder)
    return find_lab(name)


def _check_name(name: str) -> None:
    is_taken = any(name in (lab.name, lab.homework) for lab in all_labs().values())
    if is_taken or not re.fullmatch("[a-z][a-z0-9]{1,30}", name):
        raise LabproofError(
            f"{name!r} cannot be a new lab's name. Use a to z and digits, and none of the kit's."
        )


def _add_homework_heading(course_file: Path, name: str) -> None:
    document = tomlkit.parse(course_file.read_text(encoding="utf-8-sig"))
    document["homework"].setdefault(name, tomlkit.table())
    write_atomically(course_file, tomlkit.dumps(document))
