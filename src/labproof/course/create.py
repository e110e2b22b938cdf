"""Making a new nbgrader course that holds the kit's homework."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit
from nbgrader.api import Gradebook
from nbgrader.auth import Authenticator
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from labproof import kit
from labproof.course.enrolment import enrol
from labproof.course.layout import CONFIG_FILE
from labproof.course.roster import Student
from labproof.errors import LabproofError
from labproof.labs import all_labs
from labproof.settings import COURSE_FILE, FORMAT, Course


def create_course(folder: Path, students: Sequence[Student] = ()) -> list[str]:
    """Returns the ids of its homework."""
    if folder.exists() and any(not path.name.startswith(".") for path in _others(folder)):
        raise LabproofError(f"{folder} already holds other things. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(kit.AUTOGRADER / CONFIG_FILE, folder / CONFIG_FILE)
    (folder / COURSE_FILE).write_text(_course_file(Course()), encoding="utf-8")
    (folder / "exchange").mkdir()
    (folder / "exchange").chmod(0o777)  # as nbgrader requires of its exchange
    homework = sorted(path.name for path in (kit.AUTOGRADER / "source").iterdir())
    for name in homework:
        source = folder / "source" / name
        shutil.copytree(kit.AUTOGRADER / "source" / name, source, copy_function=shutil.copyfile)
        # Released with the homework, which is how a student's proof gets the course and term.
        (source / COURSE_FILE).symlink_to(Path("..", "..", COURSE_FILE))
        nbgrader_step(GenerateAssignment, folder, name)
    coursedir = CourseDirectory(config=_config(folder))
    with Gradebook(coursedir.db_url, coursedir.course_id) as gradebook:
        enrol(gradebook, students)
    return homework


def nbgrader_step(kind: type, folder: Path, assignment: str, config: Config | None = None) -> None:
    """Run one of nbgrader's converters or exchange actions here, sparing its start-up time."""
    merged = _config(folder)
    merged.merge(config or Config())
    coursedir = CourseDirectory(config=merged, assignment_id=assignment)
    log = logging.getLogger("labproof.nbgrader")
    step: Any = kind(coursedir=coursedir, config=merged, log=log)
    step.authenticator = Authenticator(config=merged)
    step.start()


def _others(folder: Path) -> list[Path]:
    """All but what an instructor may well have put there first: a roster."""
    return [
        path for path in folder.iterdir() if path.suffix.lower() not in (".csv", ".tsv", ".xlsx")
    ]


def _config(folder: Path) -> Config:
    config: Config = PyFileConfigLoader(CONFIG_FILE, str(folder.absolute())).load_config()
    return config


def _course_file(course: Course) -> str:
    names = tomlkit.dumps({"format": FORMAT, "course": course.name, "term": course.term})
    return (
        "# Each student's drawn part depends on the course and the term: set them before release.\n"
        f"{names}\n"
        "# The share of a proof's points that each verdict earns. A review waits for you.\n"
        + tomlkit.dumps({"credit": dict(course.credit)})
        + "\n# For each lab, the models whose stock GroqFlow log counts as evidenced.\n"
        + tomlkit.dumps(
            {"models": {n: lab.groq_models for n, lab in all_labs().items() if lab.groq_models}}
        )
    )
