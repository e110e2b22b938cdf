"""The course file, `labproof.toml`, which labs and the grader both read."""

import getpass
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, WrapValidator

from labproof.deadlines import LatePolicy, in_utc
from labproof.files import read_toml
from labproof.proof.identity import DEFAULT_COURSE, DEFAULT_TERM, Identity
from labproof.student_id import find_id
from labproof.system.checked import Checked, advice

COURSE_FILE = "labproof.toml"
FORMAT = 1
# In a homework's source: what only the grader may read.
PRIVATE_FOLDER = "private"
# The grader sets this, so that a notebook knows whose work it is.
STUDENT_VARIABLE = "LABPROOF_STUDENT"
# A released notebook's first cell sets this, when it is away from its own course file.
COURSE_FILE_VARIABLE = "LABPROOF_COURSE_FILE"
DEFAULT_CREDIT = {"verified": 1.0, "evidenced": 1.0, "rejected": 0.0}
# Marks a student's working folder, and lists what the kit put there.
WORKSPACE_FILE = ".labproof-kit.json"
# In place of a file's name, after `groups =`.
CANVAS_GROUPS = "canvas"

# How much of a result a student is shown before the due date.
Shown = Literal["receipt", "score", "parts"]


@dataclass(frozen=True)
class HomeworkRules:
    """What stands under one homework's heading, beside its due date."""

    before_due: Shown = "parts"
    attempts_per_day: int | None = None
    groups: str = ""  # a file's name, or CANVAS_GROUPS
    canvas: int | None = None  # the assignment's id there


@dataclass(frozen=True)
class CanvasCourse:
    url: str  # with no slash at its end
    course: int


@dataclass(frozen=True)
class Course:
    """What the course file says, with its due dates worked out."""

    name: str = DEFAULT_COURSE
    term: str = DEFAULT_TERM
    credit: Mapping[str, float] = field(default_factory=DEFAULT_CREDIT.copy)  # by verdict
    models: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by lab
    # Each homework's due date, in UTC. The whole is None if the file lists no homework.
    homework: Mapping[str, datetime | None] | None = None
    late: LatePolicy | None = None
    timezone: str = ""
    site: str = ""
    labs: Sequence[str] | None = None  # in the course's order; None means all
    install: str = ""  # what pip installs labproof from, for a notebook that travels alone
    rules: Mapping[str, HomeworkRules] = field(default_factory=dict)  # by homework
    canvas: CanvasCourse | None = None

    def __str__(self) -> str:
        return f"course {self.name}, term {self.term}"

    def identity(self, student: str) -> Identity:
        return Identity(student.strip(), self.name, self.term)

    def rules_of(self, homework: str) -> HomeworkRules:
        return self.rules.get(homework, HomeworkRules())

    def draws_as(self, other: "Course") -> bool:
        """Whether a student gets the same problems in both."""
        return self.identity("").seed() == other.identity("").seed()


def find_course_file(start: Path) -> Path | None:
    """Return the course file in `start` or the nearest folder above it, if there is one.

    A student's working folder has none of its own, and uses that of the homework fetched last.
    """
    if carried := os.environ.get(COURSE_FILE_VARIABLE):
        return Path(carried)
    start = start.absolute()
    for folder in (start, *start.parents):
        if os.path.isfile(folder / COURSE_FILE):
            return folder / COURSE_FILE
        if os.path.isfile(folder / WORKSPACE_FILE):
            fetched = [*folder.glob(f"*/{COURSE_FILE}"), *folder.glob(f"homework/*/{COURSE_FILE}")]
            if fetched:
                return max(fetched, key=os.path.getmtime)
    return None


def find_course(start: Path) -> Course:
    """Return the course of the nearest course file, or the default course if there is no file."""
    path = find_course_file(start)
    return read_course(path) if path else Course()


def read_course(path: Path) -> Course:
    return read_toml(path, FORMAT, lambda table: _CourseFile.of(table).as_course())


def find_workspace(start: Path) -> Path | None:
    """Return the student's working folder that `start` is in, if it is in one."""
    start = start.absolute()
    for folder in (start, *start.parents):
        if os.path.isfile(folder / WORKSPACE_FILE):
            return folder
    return None


def given_id(start: Path) -> str:
    """Return the id that the grader, a job or the student has given for this folder, or ""."""
    return os.environ.get(STUDENT_VARIABLE) or find_id(start)


def whoami(student: str = "", course: str = "", term: str = "") -> Identity:
    """Return whose proof to make.

    An empty `student` means the id given for this folder, or else the login name. An empty `course`
    or `term` comes from the course file.
    """
    here = find_course(Path.cwd())
    # Plain papermill turns an id such as 1234 into a number.
    return Identity(
        student=str(student).strip() or given_id(Path.cwd()) or getpass.getuser(),
        course=str(course).strip() or here.name,
        term=str(term).strip() or here.term,
    )


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


def _each_once(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("a name is repeated")
    return names


def _canvas_address(text: str) -> str:
    """The token goes there, so it must be encrypted unless it stays on this machine."""
    parts = urlsplit(text.strip())
    is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    is_safe = parts.scheme == "https" or (parts.scheme == "http" and is_local)
    if not is_safe or not parts.hostname or "@" in parts.netloc:
        raise ValueError("it is no https address")
    return f"{parts.scheme}://{parts.netloc.lower()}"  # people paste the address of a whole page


def _text_such_as(example: str) -> WrapValidator:
    return advice(f'give text in quotes, such as "{example}"')


_Text = Annotated[str, AfterValidator(_not_blank)]
_Share = Annotated[float, Field(ge=0, le=1), advice("give a share from 0 to 1")]
_Minutes = Annotated[float, Field(ge=0, le=100_000), advice("give a number from 0 to 100,000")]
_LIST_OF_MODELS = advice('give a list of names for each lab, such as minilm = ["bert_tiny"]')
_ModelNames = Annotated[list[Annotated[_Text, _LIST_OF_MODELS]], _LIST_OF_MODELS]
_LIST_OF_LABS = advice('give a list of names, each once, such as ["setup", "minilm"]')
_LabName = Annotated[str, Field(pattern=r"^[\w-]+$"), _LIST_OF_LABS]
_Source = Annotated[
    str,
    Field(pattern=r"^\s*[^-\s][^\n]*$"),
    advice("give in quotes what follows `pip install`: a git URL, or the address of a wheel"),
]
_CanvasAddress = Annotated[
    str,
    AfterValidator(_canvas_address),
    advice('give an https address in quotes, such as "https://canvas.example.edu"'),
]
_CanvasId = Annotated[
    int, Field(gt=0), advice("give the number from its address in Canvas, without quotes")
]
_Attempts = Annotated[int, Field(ge=1), advice("give a whole number of 1 or more")]
_OWN_HEADING = advice("give each homework a heading of its own, such as [homework.minilm]")


class _Section(Checked):
    # TOML has types of its own, so neither "0.5" nor true is taken for a number.
    model_config = ConfigDict(strict=True, str_strip_whitespace=False)


class _CreditSection(_Section):
    verified: _Share = DEFAULT_CREDIT["verified"]
    evidenced: _Share = DEFAULT_CREDIT["evidenced"]
    rejected: _Share = DEFAULT_CREDIT["rejected"]


class _LateSection(_Section):
    per_day: _Share = LatePolicy.per_day
    at_most: _Share = LatePolicy.at_most
    grace_minutes: _Minutes = LatePolicy.grace_minutes


class _HomeworkSection(_Section):
    due: object = None  # a date, a time or text: `in_utc` reads it, in the course's zone
    before_due: Annotated[Shown, advice('give "parts", "score" or "receipt"')] = "parts"
    attempts_per_day: _Attempts | None = None
    groups: Annotated[_Text, _text_such_as("pairs.csv")] = ""
    canvas: _CanvasId | None = None

    def as_rules(self) -> HomeworkRules:
        groups = self.groups.strip()
        if groups.lower() == CANVAS_GROUPS:
            groups = CANVAS_GROUPS
        return HomeworkRules(self.before_due, self.attempts_per_day, groups, self.canvas)


class _CanvasSection(_Section):
    url: _CanvasAddress
    course: _CanvasId


class _CourseFile(_Section):
    course: Annotated[_Text, _text_such_as("accelerators")] = DEFAULT_COURSE
    term: Annotated[_Text, _text_such_as("2027-spring")] = DEFAULT_TERM
    timezone: Annotated[_Text, _text_such_as("Europe/Paris")] = ""
    site: Annotated[_Text, _text_such_as("della")] = ""
    labs: Annotated[list[_LabName], AfterValidator(_each_once), _LIST_OF_LABS] | None = None
    install: _Source = ""
    credit: Annotated[
        _CreditSection, advice("write a [credit] section with a line for each verdict")
    ] = _CreditSection()
    models: Annotated[dict[str, _ModelNames], _LIST_OF_MODELS] = Field(default_factory=dict)
    homework: Annotated[
        dict[str, Annotated[_HomeworkSection, _OWN_HEADING]] | None, _OWN_HEADING
    ] = None
    late: Annotated[
        _LateSection | None, advice("write a [late] section, with a line such as per_day = 0.1")
    ] = None
    canvas: Annotated[
        _CanvasSection | None, advice("write a [canvas] section, with lines for url and course")
    ] = None

    def as_course(self) -> Course:
        return Course(
            name=self.course.strip(),
            term=self.term.strip(),
            credit=self.credit.model_dump(),
            models=self.models,
            homework=self._due_dates(),
            late=LatePolicy(**self.late.model_dump()) if self.late else None,
            timezone=self.timezone.strip(),
            site=self.site.strip(),
            labs=self.labs,
            install=self.install.strip(),
            rules={name: each.as_rules() for name, each in (self.homework or {}).items()},
            canvas=CanvasCourse(self.canvas.url, self.canvas.course) if self.canvas else None,
        )

    def _due_dates(self) -> dict[str, datetime | None] | None:
        if self.homework is None:
            return None
        dates: dict[str, datetime | None] = {}
        for name, section in self.homework.items():
            if section.due is None:
                dates[name] = None
            else:
                dates[name] = in_utc(section.due, self.timezone.strip(), f"homework.{name}.due")
        return dates
