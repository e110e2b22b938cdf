"""Modules, classes and functions that both sides have, and that can therefore cross by name."""

from __future__ import annotations

import importlib
import sys
from functools import reduce
from types import ModuleType
from typing import Any

MAIN = "__main__"


def name_of(value: Any) -> str:
    """Return a name such as `collections:Counter`. A module's ends in the colon."""
    if type(value) is ModuleType:
        return f"{value.__name__}:"
    return f"{getattr(value, '__module__', '')}:{getattr(value, '__qualname__', '')}"


def module_of(name: str) -> str:
    module, _, _ = name.partition(":")
    return module


def imported(name: str) -> Any:
    """Return what has this name, importing its module. The name must be a trusted one."""
    module, _, path = name.partition(":")
    return reduce(getattr, filter(None, path.split(".")), importlib.import_module(module))


def already_loaded(name: str) -> Any:
    """Return what has this name, or None. It imports nothing and runs no module's code."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in filter(None, path.split(".")):
        if not issubclass(type(found), (ModuleType, type)):
            return None
        members = vars(found)
        # The judge's own `__main__` has a `get` that would ask the kernel.
        found = dict.get(members, part) if isinstance(members, dict) else members.get(part)
    return found
