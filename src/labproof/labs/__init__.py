"""The labs. Each module or package here that defines `LAB` is one; no list needs editing."""

import importlib
import pkgutil

from labproof.errors import unknown
from labproof.labs.lab import Lab


def all_labs() -> dict[str, Lab]:
    modules = (
        importlib.import_module(f"{__name__}.{found.name}")
        for found in pkgutil.iter_modules(__path__)
    )
    return {module.LAB.name: module.LAB for module in modules if hasattr(module, "LAB")}


def find_lab(name: str) -> Lab:
    """The lab with this name, or whose homework has this id."""
    labs = all_labs()
    labs |= {lab.homework: lab for lab in labs.values() if lab.homework}
    if name not in labs:
        raise unknown("lab or homework", name, labs)
    return labs[name]
