"""nbgrader's exchange, from a student's folder: what is released, and what they have handed in."""

import glob
import logging
import os
import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from jupyter_core.paths import jupyter_data_dir
from traitlets.config import Config

from labproof.course.layout import read_config, stamp_in
from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.settings import COURSE_FILE, Course, find_course, find_workspace, read_course
from labproof.student.proofs import COPIED_PROOF
from labproof.student_id import checked_id
from labproof.system.platforms import is_windows

_FIRST_PERSONS_UID = 1000  # lower ones belong to services, with names such as `mail`


@dataclass(frozen=True)
class Receipt:
    """nbgrader's own copy of something that the student has handed in."""

    folder: Path
    time: datetime  # in UTC

    @property
    def stamp(self) -> str:
        """The name of the folder that its feedback comes in."""
        return self.folder.name.rpartition("+")[2]


@dataclass(frozen=True)
class Exchange:
    workspace: Path
    config: Config

    @classmethod
    def find(cls, start: Path) -> Self | None:
        workspace = find_workspace(start)
        if workspace is None or is_windows():  # nbgrader has no exchange there
            return None
        config = read_config(workspace)
        return cls(workspace, config) if "root" in config.Exchange else None

    @property
    def root(self) -> Path:
        return self.workspace / str(self.config.Exchange.root)

    @property
    def course_id(self) -> str:
        """nbgrader's name for the course. It is "" if the exchange has none, or several."""
        if named := self.config.CourseDirectory.get("course_id"):
            return str(named)
        courses = [path.parent for path in self.root.glob("*/outbound")]
        if len(courses) > 1:  # then it is the one that the student has fetched from
            own = find_course(self.workspace)
            courses = [each for each in courses if _releases_for(each, own)]
        return courses[0].name if len(courses) == 1 else ""

    @property
    def course_folder(self) -> Path:
        return self.root / self.course_id

    def released(self) -> dict[str, Path]:
        """Return the folder of each released homework, by its id."""
        outbound = self.course_folder / "outbound"
        return {path.name: path for path in outbound.glob("*/")} if self.course_id else {}

    def receipts(self, homework: str, student: str, course: Course) -> list[Receipt]:
        """Return what was handed in under this id in this term, the latest first."""
        cache = self.config.Exchange.get("cache") or Path(jupyter_data_dir(), "nbgrader_cache")
        receipts = []
        for folder in Path(cache, self.course_id).glob(f"*+{glob.escape(homework)}+*"):
            is_own = fold(folder.name.rsplit("+", 2)[0]) == fold(student)
            course_file = folder / COURSE_FILE
            is_this_term = not course_file.is_file() or read_course(course_file).draws_as(course)
            if is_own and is_this_term and (time := stamp_in(folder)):
                receipts.append(Receipt(folder, time))
        return sorted(receipts, key=lambda receipt: receipt.time, reverse=True)

    def fetch(self, homework: str) -> None:
        self._run("FetchAssignment", homework, replace_missing_files=True)

    def fetch_feedback(self, homework: str) -> None:
        if (self.course_folder / "feedback").is_dir():
            self._run("FetchFeedback", homework)

    def submit(self, parcel: Path, student: str) -> None:
        if parcel.name not in self.released():
            raise LabproofError(
                f"The exchange {self.root} has no released homework {parcel.name}, or cannot be "
                "reached. Ask your instructor."
            )
        name = name_in_the_exchange(student)
        step = self._run("Submit", parcel.name, name, assignment_dir=str(parcel.parent))
        arrived = Path(step.inbound_path, step.assignment_filename)
        needed = [*parcel.glob("*.ipynb"), *parcel.glob(COPIED_PROOF)]
        if left_out := [path.name for path in needed if not (arrived / path.name).is_file()]:
            raise LabproofError(
                f"The exchange has left out {', '.join(left_out)}, most likely for its size. Clear "
                "the notebook's outputs and hand in again, or ask your instructor."
            )

    def _run(self, action: str, homework: str, student: str = "*", **settings: Any) -> Any:
        """Run one of nbgrader's actions, and return it."""
        from nbgrader.auth import Authenticator
        from nbgrader.coursedir import CourseDirectory
        from nbgrader.exchange import ExchangeError, default

        names = {"course_id": self.course_id, "assignment_id": homework, "student_id": student}
        # A kernel would show nbgrader's log as an error.
        quiet = logging.Logger("exchange", logging.CRITICAL + 1)
        step = getattr(default, f"Exchange{action}")(
            coursedir=CourseDirectory(config=self.config, **names),
            authenticator=Authenticator(config=self.config),
            config=self.config,
            log=quiet,
            **{"root": str(self.root), "assignment_dir": str(self.workspace)} | settings,
        )
        try:
            step.start()
        except (ExchangeError, OSError, RuntimeError, shutil.Error) as error:
            raise LabproofError(
                f"The exchange refused: {str(error).rstrip('.')}. Show this to your instructor."
            ) from error
        return step


def name_in_the_exchange(student: str) -> str:
    """Return the id to submit under, or "*" for the login. Raise if it is someone else's login."""
    import pwd

    from nbgrader.utils import get_username

    login = get_username()
    if fold(student) == fold(login):
        return "*"
    checked_id(student)
    if "+" in student:
        raise LabproofError(
            f"nbgrader's exchange takes no id with a +, such as {student}. Ask your instructor."
        )
    for spelling in {student, student.lower()}:
        try:
            account = pwd.getpwnam(spelling)
        except KeyError:
            continue
        if account.pw_uid >= _FIRST_PERSONS_UID and account.pw_uid != os.getuid():
            raise LabproofError(
                f"{student} is someone else's account on this server, and you are logged in as "
                f"{login}. Correct your id on the start page, or log in as {student}."
            )
    return student


def _releases_for(course_folder: Path, course: Course) -> bool:
    files = course_folder.glob(f"outbound/*/{COURSE_FILE}")
    return any(read_course(path).draws_as(course) for path in files)
