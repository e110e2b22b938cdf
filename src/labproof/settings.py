"""The course file, `labproof.toml`, which labs and the grader both read."""

import getpass
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from labproof.errors import LabproofError, unknown
from labproof.proof.identity import DEFAULT_COURSE, DEFAULT_TERM, Identity

COURSE_FILE = "labproof.toml"
FORMAT = 1
# The grader sets this, so that a notebook knows whose work it is.
STUDENT_VARIABLE = "LABPROOF_STUDENT"
DEFAULT_CREDIT = {"verified": 1.0, "evidenced": 1.0, "rejected": 0.0}


@dataclass(frozen=True)
class Course:
    name: str = DEFAULT_COURSE
    term: str = DEFAULT_TERM
    credit: Mapping[str, float] = field(default_factory=DEFAULT_CREDIT.copy)
    models: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by lab

    def identity(self, student: str) -> Identity:
        return Identity(student.strip(), self.name, self.term)


def find_course(start: Path) -> Course:
    """The course whose file is in `start` or the nearest folder above; else the default one."""
    start = start.absolute()
    for folder in (start, *start.parents):
        path = folder / COURSE_FILE
        if os.path.isfile(path):
            try:
                return _parse(tomllib.loads(path.read_text(encoding="utf-8-sig")))
            except UnicodeDecodeError as error:
                raise LabproofError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
            except (tomllib.TOMLDecodeError, LabproofError) as error:
                raise LabproofError(f"Correct {path} and try again: {error}") from error
    return Course()


def whoami(student: str = "", course: str = "", term: str = "") -> Identity:
    """Whose proof to make. What is left empty comes from the login name and the course file."""
    here = find_course(Path.cwd())
    # Plain papermill turns an id such as 1234 into a number.
    student, course, term = (str(part).strip() for part in (student, course, term))
    return Identity(
        student or os.environ.get(STUDENT_VARIABLE) or getpass.getuser(),
        course or here.name,
        term or here.term,
    )


def _parse(table: dict[str, Any]) -> Course:
    if str(table.get("format", FORMAT)) != str(FORMAT):
        raise LabproofError(
            f"its format is {table['format']!r}, and this labproof reads {FORMAT}. "
            "Upgrade labproof."
        )
    _only_known(table, ["format", "course", "term", "credit", "models"])
    name, term = table.get("course", DEFAULT_COURSE), table.get("term", DEFAULT_TERM)
    for key, value in (("course", name), ("term", term)):
        if not isinstance(value, str) or not value.strip():
            raise LabproofError(f'{key} must be text in quotes, such as {key} = "2027-spring".')
    credit = table.get("credit", {})
    if not isinstance(credit, dict):
        raise LabproofError("credit must be a [credit] section with a line for each verdict.")
    _only_known(credit, list(DEFAULT_CREDIT))
    for verdict, share in credit.items():
        if type(share) not in (int, float) or not 0 <= share <= 1:
            raise LabproofError(f"credit.{verdict} is {share!r}; give a share from 0 to 1.")
    models = table.get("models", {})
    if not isinstance(models, dict) or not all(
        isinstance(names, list) and all(isinstance(each, str) and each.strip() for each in names)
        for names in models.values()
    ):
        raise LabproofError('[models] takes a list for each lab, such as minilm = ["bert_tiny"].')
    return Course(name.strip(), term.strip(), DEFAULT_CREDIT | credit, models)


def _only_known(table: dict[str, Any], keys: list[str]) -> None:
    for key in table:
        if key not in keys:
            raise unknown("setting", key, keys)
