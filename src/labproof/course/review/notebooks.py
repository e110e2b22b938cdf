"""A notebook's cells with all that a marker reads in them: text, attachments and outputs."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from labproof.course.notebook_cells import CellMetadata, NbgraderMarks
from labproof.lesson.tasks import SHOWN_TASK_KEY

_MOST_BYTES = 100 * 2**20


def _as_text(value: object) -> str:
    """A notebook may keep any text as a list of lines, and JSON as itself."""
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "".join(value)
    text = value if isinstance(value, str) else json.dumps(value)
    return text.encode(errors="replace").decode()  # JSON can hold half of a character


Text = Annotated[str, BeforeValidator(_as_text)]


class Output(BaseModel):
    """Without its execution count, which no marker judges."""

    text: Text = ""
    data: dict[str, Text] = {}  # by media type
    ename: Text = ""
    evalue: Text = ""
    traceback: list[Text] = []
    metadata: dict[str, object] = {}

    @property
    def shows_a_task(self) -> bool:
        return SHOWN_TASK_KEY in self.metadata


class Cell(BaseModel):
    cell_type: str
    source: Text
    metadata: CellMetadata = CellMetadata()
    attachments: dict[Text, dict[str, Text]] | None = None
    outputs: list[Output] = []

    @property
    def marks(self) -> NbgraderMarks:
        return self.metadata.nbgrader

    @property
    def name(self) -> str:
        return self.marks.grade_id

    @property
    def is_code(self) -> bool:
        return self.cell_type == "code"

    @property
    def is_test(self) -> bool:
        return self.is_code and self.marks.grade and not self.marks.solution

    @property
    def contents(self) -> object:
        """All that can be seen of it, as plain values."""
        outputs = [output.model_dump(exclude={"metadata"}) for output in self.outputs]
        return [self.cell_type, self.source.strip(), self.attachments, outputs]


class _Notebook(BaseModel):
    cells: list[Cell]


def read_notebook(path: Path) -> list[Cell]:
    """Return a notebook's cells. A file that is missing, huge or no notebook has none."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            return []
        return _Notebook.model_validate(json.loads(path.read_bytes())).cells
    except (OSError, ValueError, RecursionError):
        return []


def cells_above(cells: list[Cell], name: str) -> list[Cell]:
    """Return those above the named cell, the nearest first, or none if there is no such cell."""
    names = [cell.name for cell in cells]
    return cells[: names.index(name)][::-1] if name in names else []
