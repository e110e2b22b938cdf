"""Reading a notebook that may be damaged."""

from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from labproof.course.travel.cells import without_travel_code
from labproof.errors import LabproofError

MAX_NOTEBOOK_BYTES = 64 * 2**20
MAX_CELLS = 5000


def read_notebook(path: Path) -> NotebookNode:
    """Return it in format 4, without the code that lets it travel alone.

    Each cell has text and metadata; nothing else is checked.
    """
    if path.stat().st_size > MAX_NOTEBOOK_BYTES:
        raise LabproofError(
            f"{path.name} is over {MAX_NOTEBOOK_BYTES // 2**20} MiB. Clear its outputs and hand it "
            "in again."
        )
    try:
        text = path.read_text("utf-8-sig")
        notebook: NotebookNode = nbformat.convert(nbformat.reader.reads(text), 4)
        for cell in notebook.cells:
            if not isinstance(cell.source, str) or not isinstance(cell.metadata, dict):
                raise ValueError("a cell has no text")
    except UnicodeDecodeError as error:
        raise LabproofError(
            f"{path.name} is not UTF-8 text, as a notebook must be. It may be UTF-16, which "
            "Windows calls Unicode. Save it as UTF-8, or ask for it again."
        ) from error
    except Exception as error:  # nbformat walks the JSON unchecked, so damage can raise anything
        raise LabproofError(
            f"{path.name} is not a readable notebook ({type(error).__name__}). It may be cut off "
            "or hold merge conflicts. Repair it or ask for it again."
        ) from error
    if len(notebook.cells) > MAX_CELLS:
        raise LabproofError(f"{path.name} has over {MAX_CELLS} cells. Ask for a shorter one.")
    notebook.cells = without_travel_code(notebook.cells)
    return notebook


def grade_id(cell: NotebookNode) -> str:
    """Return nbgrader's name for the cell, or "" if it has none."""
    metadata = cell.metadata.get("nbgrader")
    name = metadata.get("grade_id") if isinstance(metadata, dict) else None
    return name if isinstance(name, str) else ""


def all_outputs(notebook: NotebookNode) -> Iterator[NotebookNode]:
    for cell in notebook.cells:
        yield from cell.get("outputs", [])


def with_cells(notebook: NotebookNode, cells: list[NotebookNode]) -> NotebookNode:
    """Return a copy that has these cells, and metadata that can be changed on its own."""
    return NotebookNode(notebook, cells=cells, metadata=NotebookNode(notebook.metadata))
