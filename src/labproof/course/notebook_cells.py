"""Reading the cells of a notebook that a student, or a student's code, may have damaged.

nbformat is not used here, because importing its validator takes seconds.
"""

import json
import re
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from labproof.lesson.exercises.report import RESULT_FORMAT, RESULT_KEY
from labproof.lesson.marks import CHECKED_POINTS_KEY, LOST_PARTS_KEY
from labproof.lesson.tasks import SHOWN_TASK_KEY, ShownTask

# On a test in the source notebook, these require sealing and refuse it.
SEALED_TAG = "sealed"
UNSEALED_TAG = "unsealed"
# An id that an author has left in a notebook.
TYPED_ID = re.compile(r"""^student *(: *str *)?= *["'][^"']+["']""", re.MULTILINE)


def sealing_tags(tags: object) -> list[str]:
    """Return those of a cell's tags that are about sealing, however they were typed."""
    typed = {str(tag).strip().lower() for tag in tags} if isinstance(tags, list) else set()
    return sorted(typed & {SEALED_TAG, UNSEALED_TAG})


class NbgraderMarks(BaseModel):
    grade_id: str = ""
    grade: bool = False
    solution: bool = False
    locked: bool = False
    task: bool = False
    points: float | None = None


class CellMetadata(BaseModel):
    nbgrader: NbgraderMarks = NbgraderMarks()
    tags: object = None


class ExerciseResult(BaseModel):
    format: int = RESULT_FORMAT
    name: str = ""
    solved: bool = False


class OutputMetadata(BaseModel):
    exercise: Annotated[ExerciseResult | None, Field(alias=RESULT_KEY)] = None
    lost_parts: Annotated[list[str] | None, Field(alias=LOST_PARTS_KEY)] = None
    checked_points: Annotated[float | None, Field(alias=CHECKED_POINTS_KEY)] = None
    shown_task: Annotated[ShownTask | None, Field(alias=SHOWN_TASK_KEY)] = None


class Output(BaseModel):
    model_config = ConfigDict(extra="allow")

    text: str | list[str] = ""  # a notebook may keep any text as a list of lines
    metadata: OutputMetadata = OutputMetadata()


class Cell(BaseModel):
    cell_type: str
    source: str | list[str]
    metadata: CellMetadata = CellMetadata()
    outputs: list[Output] = []

    @property
    def is_marked(self) -> bool:
        """Whether nbgrader keeps the cell in its gradebook."""
        marks = self.metadata.nbgrader
        return marks.grade or marks.solution or marks.locked or marks.task

    @property
    def is_exercise(self) -> bool:
        return isinstance(self.metadata.tags, list) and "exercise" in self.metadata.tags

    @property
    def code(self) -> str:
        """The source of a code cell, and nothing for any other."""
        return "".join(self.source) if self.cell_type == "code" else ""


class Notebook(BaseModel):
    cells: list[Cell]


def read_cells(path: Path) -> list[Cell]:
    """Return a notebook's cells. A file that is missing, or is no notebook, has none."""
    try:
        return parse_cells(path.read_bytes()) or []
    except (OSError, ValueError):  # the second is for a path that no file can have
        return []


def parse_cells(content: bytes) -> list[Cell] | None:
    """Return the cells in a notebook's bytes, or None if they are no notebook."""
    try:
        return Notebook.model_validate(json.loads(content)).cells
    except (ValueError, RecursionError):
        return None
