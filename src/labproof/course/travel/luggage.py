"""What a released notebook carries in its first cell: a zip archive, as one line of text."""

import base64
import io
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

from pydantic import BaseModel

from labproof.errors import LabproofError
from labproof.proof.files.archives import DAMAGE

FORMAT = 1
MAX_FILE_BYTES = 2 * 2**20  # of all the files together
_LABEL = "label.json"
_HANDOUT = "handout.ipynb"
_FILES = "files/"


class Label(BaseModel):
    format: int = FORMAT
    homework: str = ""  # its id; a lab has none
    lesson_of: str = ""  # for a course's own lab: the homework that it comes with
    notebook: str = ""  # the name of the file as it was released
    hidden_tests: list[str] = []  # the tests that have hidden lines
    students_own: list[str] = []  # the files that the grader takes from the student
    left_behind: list[str] = []  # the files that were too large to carry


@dataclass(frozen=True)
class Luggage:
    label: Label
    files: dict[str, bytes]  # those that lie beside the notebook, by their path from there
    handout: str = ""  # a homework's notebook as it was released, to check a student's against

    @classmethod
    def of_folder(cls, label: Label, folder: Path, names: Iterable[str], handout: str) -> Self:
        """Take along the named files, the smallest first, as far as they fit."""
        files = {}
        left_behind = []
        room = MAX_FILE_BYTES
        for size, name in sorted(((folder / name).stat().st_size, name) for name in names):
            if size <= room:
                files[name] = (folder / name).read_bytes()
                room -= size
            else:
                left_behind.append(name)
        return cls(label.model_copy(update={"left_behind": left_behind}), files, handout)

    @classmethod
    def from_text(cls, text: str) -> Self:
        try:
            with zipfile.ZipFile(io.BytesIO(base64.b64decode(text))) as archive:
                members = {name: archive.read(name) for name in archive.namelist()}
            label = Label.model_validate_json(members.pop(_LABEL))
            handout = members.pop(_HANDOUT).decode()
        except (ValueError, KeyError, *DAMAGE) as error:
            raise LabproofError(
                "The notebook's first cell is damaged. Undo what was typed there, or copy that "
                "cell from a fresh copy of the notebook."
            ) from error
        if label.format != FORMAT:
            raise LabproofError("This notebook is from a newer labproof. Upgrade labproof.")
        files = {name.removeprefix(_FILES): content for name, content in members.items()}
        for name in [*files, label.homework, label.lesson_of, label.notebook]:
            refuse_outside_path(name)
        return cls(label, files, handout)

    def as_text(self) -> str:
        members = {_LABEL: self.label.model_dump_json().encode(), _HANDOUT: self.handout.encode()}
        members |= {_FILES + name: content for name, content in sorted(self.files.items())}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in members.items():
                # With no date, so that the same homework always gives the same text.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return base64.b64encode(packed.getvalue()).decode()

    def unpack(self, folder: Path, names: Iterable[str]) -> None:
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(self.files[name])


def refuse_outside_path(name: str) -> None:
    path = PureWindowsPath(name)  # which knows both kinds of slash
    if path.anchor or ".." in path.parts:
        raise LabproofError(f"{name[:100]!r} would lie outside the homework. Ask for a new copy.")
