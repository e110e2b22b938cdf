"""Imports in the judge: the instructor's modules from the plan, and the student's in the kernel."""

import builtins
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from labproof.autograde.judge.code import TYPE_OF, InstructorsCode, compiled_module
from labproof.autograde.judge.link import Link


class Importer:
    """`modules` is the text of each of the instructor's, by its path in the working folder."""

    def __init__(
        self,
        modules: Mapping[str, str],
        link: Link,
        code: InstructorsCode,
        kernel_can_write: Callable[[str], bool],
    ) -> None:
        self._modules = {Path.cwd() / name: text for name, text in modules.items()}
        self._link = link
        self._code = code
        self._kernel_can_write = kernel_can_write

    def install(self) -> None:
        sys.path_hooks.insert(0, self._finder_for)
        for entry in list(sys.path_importer_cache):
            if self._kernel_can_write(entry):
                del sys.path_importer_cache[entry]
        sys.path.append("")

    def import_module(
        self, name: str, variables: Any = None, _: Any = None, names: Any = (), level: int = 0
    ) -> Any:
        """`__import__` for the instructor's code."""
        top, _, _ = name.partition(".")
        try:
            return builtins.__import__(name, variables, None, names, level)
        except ModuleNotFoundError as error:
            is_here = Path(top).is_dir() or Path(f"{top}.py").exists()
            if level or not is_here or not f"{name}.".startswith(f"{error.name}."):
                raise
        module = self._link.ask("import", name)
        return module if names else self._link.ask("import", top)

    def spec_for(self, name: str, folder: Path) -> ModuleSpec | None:
        place = folder / name.rpartition(".")[2]
        if place.with_suffix(".py") in self._modules:
            return ModuleSpec(name, _GivenModule(self, place.with_suffix(".py")))
        if not any(path.is_relative_to(place) for path in self._modules):
            return None
        spec = ModuleSpec(name, _GivenModule(self, place / "__init__.py"))
        spec.submodule_search_locations = [str(place)]
        return spec

    def run(self, module: ModuleType, path: Path) -> None:
        text = self._modules.get(path, "")
        self._code.add(str(path), text)
        self._link.given.add(f"{module.__name__}:")
        own = {"__import__": self.import_module, TYPE_OF: self._link.type_of}
        vars(module).update(__file__=str(path), __builtins__=vars(builtins) | own)
        exec(compiled_module(text, str(path)), vars(module))

    def _finder_for(self, entry: str) -> "_GivenFolder":
        if not self._kernel_can_write(entry):
            raise ImportError  # Python then tries its own finders
        return _GivenFolder(self, Path(os.path.abspath(entry)))


@dataclass(frozen=True)
class _GivenFolder:
    """Finds the instructor's modules in a folder that the kernel can write, and no others."""

    importer: Importer
    folder: Path

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        return self.importer.spec_for(name, self.folder)


@dataclass(frozen=True)
class _GivenModule(Loader):
    importer: Importer
    path: Path

    def exec_module(self, module: ModuleType) -> None:
        self.importer.run(module, self.path)
