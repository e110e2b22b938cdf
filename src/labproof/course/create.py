"""Making a new nbgrader course that holds the kit's homework."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import tomlkit
from nbgrader.api import Gradebook

from labproof import kit
from labproof.course.enrolment import enrol
from labproof.course.layout import CONFIG_FILE, Layout
from labproof.course.roster import Student
from labproof.course.update import apply_course_file
from labproof.errors import LabproofError
from labproof.labs import all_labs
from labproof.settings import COURSE_FILE, FORMAT, Course


def create_course(folder: Path, students: Sequence[Student] = (), only: str = "") -> list[str]:
    """Returns the ids of its homework: all of the kit's, or `only` that one."""
    if folder.exists() and any(not path.name.startswith(".") for path in _others(folder)):
        raise LabproofError(f"{folder} already holds other things. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(kit.AUTOGRADER / CONFIG_FILE, folder / CONFIG_FILE)
    homework = [only] if only else [lab.homework for lab in all_labs().values() if lab.homework]
    (folder / COURSE_FILE).write_text(_course_file(Course(), homework), encoding="utf-8")
    (folder / "exchange").mkdir()
    (folder / "exchange").chmod(0o777)  # as nbgrader requires of its exchange
    layout = Layout.find(folder)
    with Gradebook(layout.db_url, layout.course_id) as gradebook:
        enrol(gradebook, students)
    apply_course_file(layout)
    return homework


def _others(folder: Path) -> list[Path]:
    """All but what an instructor may well have put there first: a roster."""
    return [
        path for path in folder.iterdir() if path.suffix.lower() not in (".csv", ".tsv", ".xlsx")
    ]


def _course_file(course: Course, homework: list[str]) -> str:
    names = tomlkit.dumps({"format": FORMAT, "course": course.name, "term": course.term})
    return (
        "# Students get this file with each homework. After editing it, run `labproof update`.\n"
        "# Each student's drawn part depends on the course and the term: set them before release.\n"
        f'{names}timezone = "UTC"\n# site = "della"  # what `--site course` means\n\n'
        "# Remove a homework's heading to leave it out.\n"
        + "".join(f"[homework.{name}]\n# due = 2027-02-05 23:59:00\n\n" for name in homework)
        + "# [late]\n# per_day = 0.1  # of the score, for each day begun\n# at_most = 0.5\n"
        "# grace_minutes = 15\n\n"
        "# The share of a proof's points that each verdict earns. A review waits for you.\n"
        + tomlkit.dumps({"credit": dict(course.credit)})
        + "\n# For each lab, the models whose stock GroqFlow log counts as evidenced.\n"
        + tomlkit.dumps(
            {"models": {n: lab.groq_models for n, lab in all_labs().items() if lab.groq_models}}
        )
    )
