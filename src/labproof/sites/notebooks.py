"""Finding the notebook to run, and what it takes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from labproof import kit
from labproof.errors import LabproofError, unknown
from labproof.settings import find_workspace
from labproof.sites.parameters import declared_types


@dataclass(frozen=True)
class LabNotebook:
    path: Path
    kernel: str
    parameter_types: Mapping[str, type]


def find_notebook(lab: str) -> LabNotebook:
    """Return a lab of the kit by its name, or any notebook by its path."""
    path = _path_of(lab)
    notebook = _read(path)
    return LabNotebook(path, _kernel_of(notebook), declared_types(notebook))


def students_copy(lab: str, folder: Path) -> Path | None:
    """Return the lab's notebook in the work folder that `folder` is in, if there is one."""
    workspace = find_workspace(folder)
    if workspace is None:
        return None
    copy = workspace / "labs" / f"{lab}.ipynb"
    return copy if copy.is_file() else None


def is_as_the_kits(copy: Path) -> bool:
    """Return whether the kit has a notebook of this name that differs at most in its outputs."""
    original = kit.NOTEBOOKS / copy.name
    kinds = ("code", "markdown")
    return original.is_file() and written_part(copy, kinds) == written_part(original, kinds)


def written_part(path: Path, cell_types: Collection[str]) -> str:
    """Return a notebook's kernel and its cells of these types, without what running it changes."""
    notebook = _read(path)
    cells = [
        (cell.source, cell.metadata.get("tags", []))
        for cell in notebook.cells
        if cell.cell_type in cell_types and cell.source.strip()
    ]
    return repr((_kernel_of(notebook), cells))


def _read(path: Path) -> NotebookNode:
    try:
        notebook: NotebookNode = nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise LabproofError(f"{path} is not a notebook. Give a lab's name or an .ipynb.") from error
    return notebook


def _kernel_of(notebook: NotebookNode) -> str:
    return str(notebook.metadata.get("kernelspec", {}).get("name", "python3"))


def _path_of(lab: str) -> Path:
    kit_labs = {path.stem: path for path in kit.NOTEBOOKS.glob("*.ipynb")}
    if lab in kit_labs:
        return kit_labs[lab]
    if lab.endswith(".ipynb") or Path(lab).is_file():
        return Path(lab)
    raise unknown("lab", lab, kit_labs)
