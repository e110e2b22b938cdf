"""Drawing a homework for a student's group, by the list that comes with the homework."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from labproof.errors import LabproofError
from labproof.proof.identity import Identity, fold, group_id
from labproof.proof.judge import Expected
from labproof.settings import Course, find_course

FORMAT = 1
GROUPS_FILE = "{}-groups.json"
# A released homework's first cell sets this, since its folder may have any name.
HOMEWORK_VARIABLE = "LABPROOF_HOMEWORK"
_KIND = "labproof groups"


class _GroupsFile(BaseModel):
    format: int = FORMAT
    kind: str = ""
    groups: dict[str, str] = {}


@dataclass(frozen=True)
class GroupList:
    """Each member's group. It goes by hashes, so that the class is not handed a list of ids."""

    course: Course
    names: Mapping[str, str]

    @classmethod
    def of(cls, course: Course, group_by_student: Mapping[str, str]) -> Self:
        names = {_key(course, student): name for student, name in group_by_student.items()}
        return cls(course, dict(sorted(names.items())))

    @classmethod
    def read(cls, folder: Path, homework: str, course: Course) -> Self:
        """Return the list in a homework's folder. It is empty unless the course has groups."""
        path = folder / GROUPS_FILE.format(homework)
        if not course.rules_of(homework).groups or not path.is_file():
            return cls(course, {})
        try:
            stored = _GroupsFile.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise LabproofError(f"{path} is damaged. Delete it, and fetch it again.") from error
        if stored.format != FORMAT:
            raise LabproofError(f"{path.name} is from a newer labproof. Upgrade labproof.")
        return cls(course, stored.groups)

    @staticmethod
    def is_one(path: Path) -> bool:
        """Whether the file is such a list, and not an author's own data of that name."""
        try:
            return _GroupsFile.model_validate_json(path.read_bytes()).kind == _KIND
        except (OSError, ValidationError):
            return False

    def as_text(self) -> str:
        return _GroupsFile(kind=_KIND, groups=dict(self.names)).model_dump_json(indent=1) + "\n"

    def id_for(self, student: str) -> str:
        """Return the id of the student's group, or their own if they are in none."""
        name = self.names.get(_key(self.course, student))
        return student if name is None else group_id(name)

    def with_partners(self, expected: Expected) -> Expected:
        """Return what is expected of a proof, now that of any member."""
        group = self.id_for(expected.who.student)
        if group == expected.who.student:
            return expected
        return replace(expected, is_partner=lambda other: fold(self.id_for(other)) == fold(group))


def as_the_group(who: Identity, homework: str = "") -> Identity:
    """Return whom the homework in this folder is drawn for. In a lab that is `who`."""
    here = Path.cwd()
    homework = homework or os.environ.get(HOMEWORK_VARIABLE) or here.name
    return replace(
        who, student=GroupList.read(here, homework, find_course(here)).id_for(who.student)
    )


def _key(course: Course, student: str) -> str:
    return course.identity(student).seed("group").hex()
