"""A student's folder of labs and homework."""

import shutil
from pathlib import Path

from labproof import kit


def fill_workspace(folder: Path) -> None:
    """Copy in what is not there yet. A file that is there may hold work, and is left alone."""
    copies = {folder / "labs" / path.name: path for path in kit.NOTEBOOKS.glob("*.ipynb")}
    for path in kit.ASSIGNMENTS.glob("*/*.*"):
        copies[folder / "homework" / path.relative_to(kit.ASSIGNMENTS)] = path
    for target, original in copies.items():
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, target)
