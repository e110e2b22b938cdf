"""Reading a notebook that may be damaged."""

from pathlib import Path
from typing import Any

import nbformat

from labproof.errors import LabproofError

MAX_NOTEBOOK_BYTES = 64 * 2**20
MAX_CELLS = 5000


def read_notebook(path: Path) -> Any:
    if path.stat().st_size > MAX_NOTEBOOK_BYTES:
        raise LabproofError(
            f"{path.name} is over {MAX_NOTEBOOK_BYTES >> 20} MiB. Clear its outputs and hand it in "
            "again."
        )
    try:
        notebook = nbformat.convert(nbformat.reader.reads(path.read_text("utf-8-sig")), 4)
        if not all(
            isinstance(c.source, str) and isinstance(c.metadata, dict) for c in notebook.cells
        ):
            raise ValueError("a cell has no text")
    except Exception as error:  # nbformat walks the JSON unchecked, so damage can raise anything
        raise LabproofError(
            f"{path.name} is not a readable notebook ({type(error).__name__}). It may be cut off "
            "or hold merge conflicts. Repair it or ask for it again."
        ) from error
    if len(notebook.cells) > MAX_CELLS:
        raise LabproofError(f"{path.name} has over {MAX_CELLS} cells. Ask for a shorter one.")
    return notebook


def grade_id(cell: Any) -> str:
    metadata = cell.metadata.get("nbgrader")
    name = metadata.get("grade_id") if isinstance(metadata, dict) else None
    return name if isinstance(name, str) else ""
