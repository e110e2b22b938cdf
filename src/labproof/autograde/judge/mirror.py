"""Mocks, seeds and settings that a test puts in place, which the kernel's code must meet too."""

import ast
import functools
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from labproof.autograde.crossing.names import MAIN, already_loaded, name_of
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
_NEVER_MIRRORED = (("sys:", "stdout"), ("sys:", "stderr"))


class Mirror:
    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._originals: dict[tuple[str, str], Any] = {}  # by owner and attribute
        self._owners: dict[str, Any] = {}  # by name
        self._replacements: dict[tuple[str, str], Any] = {}  # those that the kernel has
        self._sent: dict[str, Any] = {}  # by setting
        self._watched_seeders: set[str] = set()
        self._seeded: set[str] = set()
        self._watches_patches = False
        for module, name in _OFTEN_REPLACED:
            self.watch(sys.modules[module], name)

    def start_test(self) -> None:
        self._seeded.clear()
        self._replacements.clear()  # the kernel undoes them after each test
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
        if "patch" in statement.text or "mock" in statement.text:
            self._watch_patches()
        for node in statement.nodes:
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self.watch(self._owner_in(node.value), node.attr)

    def notes(self) -> list[tuple[Any, ...]]:
        """Return what the kernel must change to be as the judge is now."""
        notes: list[tuple[Any, ...]] = []
        for key, original in self._originals.items():
            owner, name = key
            current = vars(self._owners[owner]).get(name)
            if current is self._replacements.get(key, original):
                continue
            if current is original:
                del self._replacements[key]
                notes.append(("restore", owner, name))
            else:
                self._replacements[key] = current
                notes.append(("replace", owner, name, current))
        for name, setting in SETTINGS.items():
            if (not setting.seeder or name in self._seeded) and setting.is_in_use:
                state = setting.read()
                if state != self._sent.get(name):
                    self._sent[name] = state
                    notes.append(("setting", name, state))
        return notes

    def watch(self, owner: Any, name: str) -> None:
        """Watch an attribute, if it is one of a module or a class that the kernel has too."""
        if not issubclass(type(owner), ModuleType | type) or name_of(owner).startswith(f"{MAIN}:"):
            return
        key = (name_of(owner), name)
        is_inherited = name not in vars(owner) and hasattr(owner, name)
        if key not in _NEVER_MIRRORED and already_loaded(key[0]) is owner and not is_inherited:
            self._owners[key[0]] = owner
            self._originals.setdefault(key, vars(owner).get(name))

    def _owner_in(self, node: ast.expr) -> Any:
        """Return what a name such as `np.random` stands for, if it is the judge's own."""
        if isinstance(node, ast.Name):
            return self._namespace.own(node.id)
        if isinstance(node, ast.Attribute):
            parent = self._owner_in(node.value)
            return getattr(parent, node.attr, None) if type(parent) is ModuleType else None
        return None

    def _watch_patches(self) -> None:
        """Every form of `mock.patch` starts by asking this method what it is about to replace."""
        if self._watches_patches:
            return
        self._watches_patches = True
        patch: Any = vars(import_module("unittest.mock"))["_patch"]
        get_original = patch.get_original

        def watch_and_get_original(patcher: Any) -> Any:
            self.watch(patcher.getter(), patcher.attribute)
            return get_original(patcher)

        patch.get_original = watch_and_get_original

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
