"""Finding the notebook to run, and what it takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import nbformat

from labproof import kit
from labproof.errors import LabproofError, unknown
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


def _path_of(lab: str) -> Path:
    kit_labs = {path.stem: path for path in kit.NOTEBOOKS.glob("*.ipynb")}
    if lab in kit_labs:
        return kit_labs[lab]
    if lab.endswith(".ipynb") or Path(lab).is_file():
        return Path(lab)
    raise unknown("lab", lab, kit_labs)
