"""The labs. Each module or package here that defines `LAB` is one; no list needs editing."""

import importlib
import pkgutil
import runpy
from functools import cache
from pathlib import Path

from labproof.errors import LabproofError, unknown
from labproof.lesson.lab import Lab

# A course's own lab is such a file beside its homework.
OWN_LAB_FILE = "{}_lab.py"


def all_labs() -> dict[str, Lab]:
    """The kit's, in the order of the course."""
    modules = (
        importlib.import_module(f"{__name__}.{found.name}")
        for found in pkgutil.iter_modules(__path__)
    )
    labs = (module.LAB for module in modules if hasattr(module, "LAB"))
    return {lab.name: lab for lab in sorted(labs, key=lambda lab: lab.week)}


def find_lab(name: str, folder: Path | None = None) -> Lab:
    """The lab with this name, or whose homework has this id.

    A course's own lab is run from `folder`, which must never be a student's submission.
    """
    labs = all_labs()
    labs |= {lab.homework: lab for lab in labs.values() if lab.homework}
    if name in labs:
        return labs[name]
    if folder and name.isidentifier() and (path := folder / OWN_LAB_FILE.format(name)).is_file():
        return _own_lab(path.absolute(), path.stat().st_mtime_ns)
    raise unknown("lab or homework", name, labs)


@cache
def _own_lab(path: Path, _version: int) -> Lab:
    try:
        lab = runpy.run_path(str(path)).get("LAB")
    except Exception as error:  # it is a program, so it can raise anything
        raise LabproofError(f"Correct {path} and try again: {error!r}") from error
    if not isinstance(lab, Lab) or path.name != OWN_LAB_FILE.format(lab.name):
        raise LabproofError(
            f"{path} must set LAB to a Lab with the name that the file begins with."
        )
    return lab
