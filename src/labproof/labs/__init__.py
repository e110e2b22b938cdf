"""The labs. Each module or package here that defines `LAB` is one; no list needs editing."""

import importlib
import pkgutil
import runpy
from functools import cache
from pathlib import Path

from labproof.errors import LabproofError, unknown
from labproof.lesson.lab import Lab
from labproof.system.packages import MissingPackage, missing_package

# A course's own lab is such a file beside its homework.
OWN_LAB_FILE = "{}_lab.py"


def all_labs() -> dict[str, Lab]:
    """Return the kit's labs by name, in the order of the course."""
    labs: list[Lab] = []
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if hasattr(module, "LAB"):
            labs.append(module.LAB)
    labs.sort(key=lambda lab: lab.week)
    return {lab.name: lab for lab in labs}


def find_lab(name: str, folder: Path | None = None) -> Lab:
    """Return the lab with this name, or whose homework has this id.

    A course's own lab is run from `folder`, which must never be a student's submission.
    """
    by_name = all_labs()
    by_homework = {lab.homework: lab for lab in by_name.values() if lab.homework}
    known = by_name | by_homework
    if name in known:
        return known[name]
    if folder and name.isidentifier():
        path = folder / OWN_LAB_FILE.format(name)
        if path.is_file():
            return _load_own_lab(path.absolute(), path.stat().st_mtime_ns)
    raise unknown("lab or homework", name, known)


@cache
def _load_own_lab(path: Path, _modified_ns: int) -> Lab:
    """Run a lab's file and return its `LAB`. The file's time makes an edited one run again."""
    try:
        lab = runpy.run_path(str(path)).get("LAB")
    except MissingPackage:
        raise
    except Exception as error:  # it is a program, so it can raise anything
        if isinstance(error, ModuleNotFoundError) and (missing := missing_package(error.name)):
            raise missing from error
        raise LabproofError(f"Correct {path} and try again: {error!r}") from error
    if not isinstance(lab, Lab) or path.name != OWN_LAB_FILE.format(lab.name):
        raise LabproofError(
            f"{path} must set LAB to a Lab with the name that the file begins with."
        )
    return lab
