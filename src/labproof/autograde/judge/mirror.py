"""Mocks, seeds and settings that a test puts in place, which the kernel's code must meet too."""

import ast
import functools
import pkgutil
import re
import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from labproof.autograde.crossing.names import MAIN
from labproof.autograde.crossing.surroundings import SETTINGS
from labproof.autograde.judge.namespace import Namespace
from labproof.autograde.judge.statements import Statement

_OFTEN_REPLACED = (
    ("builtins", "input"),
    ("builtins", "print"),
    ("builtins", "open"),
    ("sys", "stdin"),
    ("sys", "argv"),
)
# What the kernel prints is repeated in the judge, so it reaches their replacements anyway.
_NEVER_MIRRORED = (("sys", "stdout"), ("sys", "stderr"))
_MAY_REPLACE = re.compile(r"patch|setattr|\.\w+\s*=")


class Mirror:
    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._originals: dict[tuple[str, str], Any] = {}  # by module and attribute
        self._replacements: dict[tuple[str, str], Any] = {}  # those that the kernel has
        self._sent: dict[str, Any] = {}  # by setting
        self._watched_seeders: set[str] = set()
        self._seeded: set[str] = set()
        for module, name in _OFTEN_REPLACED:
            self._watch(sys.modules[module], name)

    def start_test(self) -> None:
        self._seeded.clear()
        self._sent = {
            name: setting.read()
            for name, setting in SETTINGS.items()
            if setting.is_in_use and not setting.seeder
        }

    def prepare_for(self, statement: Statement) -> None:
        """Watch whatever this statement may replace or seed."""
        if "seed" in statement.text and "numpy" in sys.modules:
            import_module("numpy.random")
        self._watch_seeders()
        if not _MAY_REPLACE.search(statement.text):
            return
        for node in ast.walk(statement.node):
            match node:
                case ast.Attribute(owner, name, ast.Store()):
                    self._watch(self._module_in(owner), name)
                case ast.Call(called, [owner, ast.Constant(str(name)), *_]) if _replaces(called):
                    self._watch(self._module_in(owner), name)
                case ast.Call(called, [ast.Constant(str(path)), *_]) if _replaces(called):
                    module, _, name = path.rpartition(".")
                    with suppress(Exception):  # the test will meet the same error
                        self._watch(pkgutil.resolve_name(module), name)

    def notes(self) -> list[tuple[Any, ...]]:
        """Return what the kernel must change to be as the judge is now."""
        notes: list[tuple[Any, ...]] = []
        for key, original in self._originals.items():
            module, name = key
            current = vars(sys.modules[module]).get(name)
            if current is self._replacements.get(key, original):
                continue
            if current is original:
                del self._replacements[key]
                notes.append(("restore", module, name))
            else:
                self._replacements[key] = current
                notes.append(("replace", module, name, current))
        for name, setting in SETTINGS.items():
            if setting.is_in_use and (not setting.seeder or name in self._seeded):
                state = setting.read()
                if state != self._sent.get(name):
                    self._sent[name] = state
                    notes.append(("setting", name, state))
        return notes

    def _watch(self, module: Any, name: str) -> None:
        if not issubclass(type(module), ModuleType) or module.__name__ == MAIN:
            return
        key = (module.__name__, name)
        if key not in _NEVER_MIRRORED and sys.modules.get(module.__name__) is module:
            self._originals.setdefault(key, vars(module).get(name))

    def _module_in(self, node: ast.expr) -> Any:
        """Return what a name such as `np.random` stands for, if it is the judge's own module."""
        if isinstance(node, ast.Name):
            return self._namespace.own(node.id)
        if isinstance(node, ast.Attribute):
            parent = self._module_in(node.value)
            return getattr(parent, node.attr, None) if type(parent) is ModuleType else None
        return None

    def _watch_seeders(self) -> None:
        for name, setting in SETTINGS.items():
            if setting.seeder and setting.is_in_use and name not in self._watched_seeders:
                self._watched_seeders.add(name)
                module = sys.modules[setting.module]
                setattr(module, setting.seeder, self._noting(name, getattr(module, setting.seeder)))

    def _noting(self, name: str, seed: Any) -> Any:
        @functools.wraps(seed)
        def seed_and_note(*arguments: Any, **options: Any) -> Any:
            self._seeded.add(name)
            self._sent.pop(name, None)  # the same seed again must reach the kernel too
            return seed(*arguments, **options)

        return seed_and_note


def _replaces(called: ast.expr) -> bool:
    return ast.unparse(called).endswith(("patch", "patch.object", "setattr"))
