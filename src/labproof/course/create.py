"""Making a new nbgrader course that holds the kit's homework."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader
from nbgrader.api import Gradebook

from labproof import kit
from labproof.course.enrolment import enrol
from labproof.course.layout import CONFIG_FILE, Layout
from labproof.course.roster import Student
from labproof.course.update import apply_course_file
from labproof.errors import LabproofError
from labproof.labs import all_labs
from labproof.settings import COURSE_FILE, FORMAT, Course

_ROSTER_SUFFIXES = (".csv", ".tsv", ".xlsx")


def create_course(folder: Path, students: Sequence[Student] = (), only: str = "") -> list[str]:
    """Make a course with all of the kit's homework, or `only` one, and return the homework ids."""
    if folder.exists() and not all(_may_be_there_first(path) for path in folder.iterdir()):
        raise LabproofError(f"{folder} already holds other things. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(kit.AUTOGRADER / CONFIG_FILE, folder / CONFIG_FILE)
    homework = [only] if only else [lab.homework for lab in all_labs().values() if lab.homework]
    (folder / COURSE_FILE).write_text(_course_file(homework), encoding="utf-8")
    (folder / "exchange").mkdir()
    (folder / "exchange").chmod(0o777)  # as nbgrader requires of its exchange
    layout = Layout.find(folder)
    with Gradebook(layout.db_url, layout.course_id) as gradebook:
        enrol(gradebook, students)
    apply_course_file(layout)
    return homework


def _may_be_there_first(path: Path) -> bool:
    """Return whether a folder that holds this still counts as new: a hidden file, or a roster."""
    return path.name.startswith(".") or path.suffix.lower() in _ROSTER_SUFFIXES


def _course_file(homework: list[str]) -> str:
    templates = Environment(loader=PackageLoader("labproof.course", ""), trim_blocks=True)
    return templates.get_template("course_file.toml.j2").render(
        format=FORMAT, course=Course(), homework=homework, labs=all_labs().values()
    )
