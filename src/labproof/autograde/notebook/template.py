"""A homework notebook as the instructor set it, read once from the gradebook."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labproof.autograde.notebook.read import grade_id, read_notebook
from labproof.course.gradebook import PROOF_PREFIX


@dataclass(frozen=True)
class CellTemplate:
    name: str
    cell_type: str
    source: str  # with its hidden tests, without its solution
    released: str  # as students got it
    checksum: str | None
    locked: bool
    solution: bool
    task: bool
    points: float | None

    @property
    def is_test(self) -> bool:
        return self.points is not None and self.cell_type == "code" and not self.solution

    @property
    def proof_lab(self) -> str:
        asks = self.solution and self.points is not None and self.name.startswith(PROOF_PREFIX)
        return self.name.removeprefix(PROOF_PREFIX) if asks else ""

    def metadata(self) -> dict[str, Any]:
        optional = {"points": self.points, "checksum": self.checksum}
        return {
            "schema_version": 3,
            "grade_id": self.name,
            "cell_type": self.cell_type,
            "grade": self.points is not None and not self.task,
            "solution": self.solution,
            "locked": self.locked,
            "task": self.task,
        } | {key: value for key, value in optional.items() if value is not None}


@dataclass(frozen=True)
class Template:
    name: str
    kernelspec: dict[str, Any]
    cells: dict[str, CellTemplate]  # in the notebook's order
    handout: Any | None
    source: Any | None

    @property
    def is_lesson(self) -> bool:
        """A lab that goes out with its homework. The grader reads its proof, and never runs it."""
        notebook = self.source or self.handout
        return bool(notebook and not self.cells and notebook.metadata.get("labproof") == "lesson")

    @property
    def proof_cells(self) -> list[CellTemplate]:
        return [cell for cell in self.cells.values() if cell.proof_lab]


def load_template(stored: Any, source_folder: Path, release_folder: Path) -> Template:
    """`stored` is the gradebook's notebook, which rules. The files add only order and handout."""
    source, handout = (
        read_notebook(path) if path.is_file() else None
        for path in (folder / f"{stored.name}.ipynb" for folder in (source_folder, release_folder))
    )
    released = {grade_id(cell): cell.source for cell in handout.cells} if handout else {}
    order = list(released or map(grade_id, source.cells if source else []))
    points = {cell.name: cell.max_score for cell in stored.grade_cells + stored.task_cells}
    solutions = {cell.name for cell in stored.solution_cells}
    tasks = {cell.name for cell in stored.task_cells}
    cells = {
        cell.name: CellTemplate(
            name=cell.name,
            cell_type=cell.cell_type,
            source=cell.source,
            released=released.get(cell.name, cell.source),
            checksum=cell.checksum,
            locked=cell.locked,
            solution=cell.name in solutions,
            task=cell.name in tasks,
            points=points.get(cell.name),
        )
        for cell in sorted(
            stored.source_cells,
            key=lambda cell: order.index(cell.name) if cell.name in order else len(order),
        )
    }
    return Template(stored.name, json.loads(stored.kernelspec or "{}"), cells, handout, source)
