"""Where an nbgrader course keeps things, found without importing nbgrader, which takes seconds."""

import glob
import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import make_url
from traitlets.config.loader import Config, PyFileConfigLoader

from labproof.errors import LabproofError
from labproof.system.locks import FileLock, file_lock

if TYPE_CHECKING:
    from nbgrader.coursedir import CourseDirectory

CONFIG_FILE = "nbgrader_config.py"
STEPS = ("source", "release", "submitted", "autograded", "feedback", "solution")
# nbgrader's own files in a submission.
TIMESTAMP_FILE = "timestamp.txt"
SECRET_FILE = "submission_secret.txt"
RECEIPTS = (TIMESTAMP_FILE, SECRET_FILE)
_GRADEBOOK_FILE = "gradebook.db"
_STRUCTURE = os.path.join("{nbgrader_step}", "{student_id}", "{assignment_id}")
# These stand for a student and an assignment in a path that is then made into a pattern.
_ANY_STUDENT = "\0"
_ANY_ASSIGNMENT = "\1"
# Times that a person may type: with PM, with the day or the month first in digits, or with no day.
_MISREAD_BY_NBGRADER = re.compile(r" [AP]M$|^\d\d?[-/.:]", re.IGNORECASE)
# As nbgrader and labproof write it.
_USUAL_STAMP = re.compile(r"(?P<time>2\d{3}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6})?) UTC")


@dataclass(frozen=True)
class Layout:
    """One course's folders and gradebook."""

    root: Path
    db_url: str
    structure: str
    steps: Mapping[str, str]  # each step's folder name
    course_id: str
    config: Config  # from the files alone, without a command's flags

    @classmethod
    def of(
        cls, root: str | Path, settings: Mapping[str, Any], config: Config | None = None
    ) -> Self:
        """Return the layout that `c.CourseDirectory`'s settings give, with nbgrader's defaults."""
        root = Path(root).absolute()
        return cls(
            root=root,
            db_url=settings.get("db_url") or f"sqlite:///{root / _GRADEBOOK_FILE}",
            structure=settings.get("directory_structure", _STRUCTURE),
            steps={step: settings.get(f"{step}_directory", step) for step in STEPS},
            course_id=settings.get("course_id", ""),
            config=config or Config(),
        )

    @classmethod
    def of_coursedir(cls, coursedir: "CourseDirectory") -> Self:
        """Return the course that one of nbgrader's commands works on."""
        folders = dict.fromkeys([Path.cwd(), Path(coursedir.root).absolute()])
        return cls.of(coursedir.root, coursedir.trait_values(), read_config(*folders))

    @classmethod
    def find(cls, start: Path) -> Self:
        """Return the course in `start`, or in the nearest folder above it."""
        start = start.absolute()
        for folder in (start, *start.parents):
            # `nbgrader quickstart` leaves a stray gradebook in the folder above its course.
            looks_used = folder == start or any((folder / step).is_dir() for step in STEPS)
            has_gradebook = (folder / _GRADEBOOK_FILE).is_file() and looks_used
            if (folder / CONFIG_FILE).is_file() or has_gradebook:
                config = read_config(folder)
                root = folder / config.CourseDirectory.get("root", "")
                return cls.of(root, config.CourseDirectory, config)

        config = read_config()  # the user's own settings may name a course elsewhere
        if "root" not in config.CourseDirectory:
            raise LabproofError(
                f"There is no course here: no {CONFIG_FILE} in {start} or above it. "
                "Go to the course's folder, or make one with `labproof init DIR`."
            )
        return cls.of(config.CourseDirectory["root"], config.CourseDirectory, config)

    @cached_property
    def own_config(self) -> Config:
        """The settings in the course's own folder, which are the same for whoever runs it."""
        return _read_config_in(self.root)

    @property
    def own_folder(self) -> Path:
        return self.root / ".labproof"

    @property
    def set_aside_folder(self) -> Path:
        """Where files are kept that a command took out of use."""
        return self.own_folder / "set-aside"

    def lock(self, wait_seconds: float = math.inf) -> FileLock:
        """Return the lock to hold while changing submissions or grades.

        Taking it raises `LockIsHeld` if another still has it after `wait_seconds`.
        """
        self.own_folder.mkdir(exist_ok=True)
        return file_lock(self.own_folder / "grading.lock", wait_seconds)

    @property
    def gradebook_file(self) -> Path | None:
        """The gradebook's SQLite file, or None if a database server has the gradebook."""
        url = make_url(self.db_url)
        return self.root / (url.database or "") if url.get_backend_name() == "sqlite" else None

    def existing_db_url(self) -> str:
        """Return the gradebook's URL in a form that works from any folder.

        A missing SQLite file is an error, because opening it would make an empty one.
        """
        path = self.gradebook_file
        if path is None:
            return self.db_url
        if not path.is_file():
            raise LabproofError(
                f"There is no gradebook at {path}. Run `nbgrader generate_assignment`."
            )
        return f"sqlite:///{path}"

    def folder(self, step: str, student: str, assignment: str) -> Path:
        return self.root / self.structure.format(
            nbgrader_step=self.steps[step], student_id=student, assignment_id=assignment
        )

    def source(self, assignment: str) -> Path:
        return self.folder("source", ".", assignment)

    def owner_of(self, folder: Path, step: str = "submitted") -> tuple[str, str]:
        """Return the student and the assignment that a folder of this step belongs to."""
        pattern = re.escape(str(self.folder(step, _ANY_STUDENT, _ANY_ASSIGNMENT)))
        pattern = pattern.replace(_ANY_STUDENT, "(?P<student>.*)", 1)
        pattern = pattern.replace(_ANY_ASSIGNMENT, "(?P<assignment>.*)", 1)
        match = re.fullmatch(pattern, str(folder), re.DOTALL)
        if not match:
            raise LabproofError(f"{folder} does not fit c.CourseDirectory.directory_structure.")
        return match["student"], match["assignment"]

    def submitters(self, assignment: str, named: str = "*", step: str = "submitted") -> list[str]:
        """Return the students' names on this assignment's folders in `submitted/` or another step.

        As in nbgrader, `*` leaves out a name that starts with a dot.
        """
        pattern = glob.escape(str(self.folder(step, _ANY_STUDENT, assignment)))
        students = []
        for path in glob.glob(pattern.replace(_ANY_STUDENT, named)):
            if os.path.isdir(path):
                student, _ = self.owner_of(Path(path), step)
                students.append(student)
        return students

    def submitted_at(self, student: str, assignment: str) -> datetime | None:
        """Return the submission's time in UTC, or None if it has no timestamp."""
        return stamp_in(self.folder("submitted", student, assignment))


def is_course(folder: Path) -> bool:
    """Return whether `folder` is an instructor's course. A student's has no `source/`."""
    return (folder / CONFIG_FILE).is_file() and (folder / "source").is_dir()


def read_config(*folders: Path) -> Config:
    """Return nbgrader's settings: the system's, then the user's, then those in these folders."""
    from jupyter_core.paths import jupyter_config_path

    config = Config()
    for folder in [*map(Path, reversed(jupyter_config_path())), *folders]:
        config.merge(_read_config_in(folder))
    return config


def _read_config_in(folder: Path) -> Config:
    path = folder.absolute() / CONFIG_FILE
    if not path.is_file():
        return Config()
    try:
        return PyFileConfigLoader(CONFIG_FILE, str(path.parent)).load_config()
    except Exception as error:  # it is a program, so it can raise anything
        raise LabproofError(f"Correct {path}: {error!r}") from error


def stamp_in(folder: Path) -> datetime | None:
    """Return the time in a folder's `timestamp.txt`, in UTC, as nbgrader reads it."""
    text = _stamp_text(folder)
    return _parse_stamp(text) if text else None


def _stamp_text(folder: Path) -> str:
    path = folder / TIMESTAMP_FILE
    if not path.is_file() or path.is_symlink():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100).strip()


def _parse_stamp(text: str) -> datetime:
    if usual := _USUAL_STAMP.fullmatch(text):  # which saves the seconds of importing nbgrader
        with suppress(ValueError):
            return datetime.fromisoformat(usual["time"])

    from nbgrader.utils import parse_utc

    try:
        if _MISREAD_BY_NBGRADER.search(text):
            raise ValueError(text)
        moment: datetime = parse_utc(text)
    except (ValueError, OverflowError) as error:
        raise LabproofError(
            f"timestamp.txt holds {text!r}, which is no time that nbgrader reads for sure. "
            "Write it as 2027-01-31 23:59:00 UTC."
        ) from error
    return moment
