"""Finding the notebook to run, and what it takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import nbformat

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
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise LabproofError(f"{path} is not a notebook. Give a lab's name or an .ipynb.") from error
    kernel = notebook.metadata.get("kernelspec", {}).get("name", "python3")
    return LabNotebook(path, kernel, declared_types(notebook))


def students_copy(lab: str, folder: Path) -> Path | None:
    """Return the lab's notebook in the work folder that `folder` is in, unless it is the kit's."""
    workspace = find_workspace(folder)
    if workspace is None:
        return None
    copy = workspace / "labs" / f"{lab}.ipynb"
    original = kit.NOTEBOOKS / copy.name
    if not copy.is_file() or (original.is_file() and copy.read_bytes() == original.read_bytes()):
        return None
    return copy


def _path_of(lab: str) -> Path:
    kit_labs = {path.stem: path for path in kit.NOTEBOOKS.glob("*.ipynb")}
    if lab in kit_labs:
        return kit_labs[lab]
    if lab.endswith(".ipynb") or Path(lab).is_file():
        return Path(lab)
    raise unknown("lab", lab, kit_labs)
