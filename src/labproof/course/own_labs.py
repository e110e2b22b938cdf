"""Labs that a course writes for itself: `source/NAME/NAME_lab.py`, beside its two notebooks."""

import re
from pathlib import Path

import tomlkit

from labproof import kit
from labproof.course.layout import CONFIG_FILE, Layout
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.labs import OWN_LAB_FILE, all_labs, find_lab
from labproof.lesson.lab import Lab
from labproof.settings import COURSE_FILE, find_course

_EXAMPLE = "example"


def scaffold(layout: Layout, name: str) -> Path:
    taken = {each for lab in all_labs().values() for each in (lab.name, lab.homework)}
    if not re.fullmatch("[a-z][a-z0-9]{1,30}", name) or name in taken:
        raise LabproofError(
            f"{name!r} cannot be a new lab's name. Use a to z and digits, and none of the kit's."
        )
    folder = layout.folder("source", ".", name)
    if folder.exists():
        raise LabproofError(f"{folder} is there already. Choose another name.")
    is_listed = find_course(layout.root).homework is not None
    folder.mkdir(parents=True)
    for file in (OWN_LAB_FILE, "{}.ipynb", "{}-homework.ipynb"):
        text = (kit.AUTOGRADER / _EXAMPLE / file.format(_EXAMPLE)).read_text(encoding="utf-8")
        write_atomically(folder / file.format(name), text.replace(_EXAMPLE, name))
    if is_listed:
        document = tomlkit.parse((layout.root / COURSE_FILE).read_text(encoding="utf-8-sig"))
        document["homework"].setdefault(name, tomlkit.table())
        write_atomically(layout.root / COURSE_FILE, tomlkit.dumps(document))
    return folder


def lab_from(start: Path, name: str) -> Lab:
    """For someone working in `start`. Inside a course, only the course's own source is run."""
    start = start.absolute()
    folders = (*reversed(start.parents), start)
    # The outermost, since a student may have put such files in a submission.
    if root := next(
        (f for f in folders if (f / "source").is_dir() and (f / CONFIG_FILE).is_file()), None
    ):
        return find_lab(name, Layout.find(root).folder("source", ".", name))
    places = (start, start / name, start / "homework" / name)
    return find_lab(
        name, next((p for p in places if (p / OWN_LAB_FILE.format(name)).is_file()), None)
    )
