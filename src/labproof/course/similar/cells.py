"""Reading a notebook's cells, whatever has become of their metadata."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labproof.errors import LabproofError

MAX_NOTEBOOK_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Cell:
    source: str
    is_code: bool
    name: str = ""  # nbgrader's id for it
    is_answer: bool = False
    is_locked: bool = False


def cells_in(path: Path) -> list[Cell]:
    """Return the cells that hold text. Raise if the file is no notebook."""
    try:
        if path.stat().st_size > MAX_NOTEBOOK_BYTES:
            raise LabproofError(
                f"{path.name} is over {MAX_NOTEBOOK_BYTES // 2**20} MiB. Clear its outputs."
            )
        cells = [_cell(stored) for stored in json.loads(path.read_bytes())["cells"]]
    except OSError as error:
        raise LabproofError(f"{path.name}: {error.strerror}. Check its permissions.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise LabproofError(
            f"{path.name} is not a readable notebook. Repair it or ask for it again."
        ) from error
    return [cell for cell in cells if cell.source.strip()]


def _cell(stored: Any) -> Cell:
    source = "".join(stored["source"])  # text, or a list of lines
    marks = _table_in(_table_in(stored, "metadata"), "nbgrader")
    is_answer = bool(marks.get("solution"))
    return Cell(
        source=source,
        is_code=stored["cell_type"] == "code",
        name=str(marks.get("grade_id") or ""),
        is_answer=is_answer,
        is_locked=not is_answer and bool(marks.get("locked") or marks.get("grade")),
    )


def _table_in(parent: dict[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}
