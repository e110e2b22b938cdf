"""Keeping the student's code and files from taking the place of the instructor's, in the judge.

The judge shares the kernel's folder, since a test may read what an answer wrote. So it takes the
instructor's modules from the plan, checks the instructor's other files as it opens them, and runs
nothing that lies where the kernel can write.
"""

import ast
import builtins
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from labproof.autograde.judge.code import TYPE_OF, InstructorsCode, compiled
from labproof.autograde.judge.link import Link
from labproof.autograde.judge.plan import Plan

_WRITING = os.O_WRONLY | os.O_RDWR
# These hand text that they are given to `eval`.
_EVALUATORS = ("sympy.parsing", "pandas.core.computation")
_Signature = tuple[int, int, int]


class Guard:
    def __init__(
        self, plan: Plan, link: Link, code: InstructorsCode, note_file: Callable[[str], None]
    ) -> None:
        self.may_write = False  # the kernel has run the setup too, and its files must stand
        self._plan = plan
        self._link = link
        self._code = code
        self._note_file = note_file
        self._folder = Path.cwd()
        self._shared = (self._folder, Path.home(), Path(tempfile.gettempdir()), Path("/dev/shm"))
        self._verified: dict[Path, _Signature] = {}
        self._at_start = self._signatures() if plan.is_trial else {}
        self._read_in_test: set[Path] = set()
        self._has_opened_students_file = False
        self._is_verifying = False
        self._checks: dict[str, Callable[..., None]] = {
            "open": self._check_open,
            "compile": self._check_compile,
            "exec": lambda code: self._check_program(getattr(code, "co_filename", "")),
            "ctypes.dlopen": self._check_program,
            "pickle.find_class": self._check_unpickling,
        }

    def install(self) -> None:
        sys.path_hooks.insert(0, self._finder_for)
        for entry in list(sys.path_importer_cache):
            if self._is_shared(entry):
                del sys.path_importer_cache[entry]
        sys.path.append("")
        sys.addaudithook(self._audit)

    def start_test(self) -> None:
        self._has_opened_students_file = False
        self._read_in_test.clear()

    def check_files(self, source: str) -> None:
        """Check the files that a test has read, and those that it names, which C may have read."""
        named = {self._folder / name for name in self._plan.files if Path(name).name in source}
        for path in self._read_in_test:
            if not path.exists() or _signature(path) != self._verified[path]:
                raise self._changed(path)
        for path in named - self._read_in_test:
            if path.suffix != ".py":
                self._verify(path)

    def written_files(self) -> list[str]:
        """List the instructor's data files that the trial has written, even with the same bytes."""
        now = self._signatures()
        return [name for name, signature in self._at_start.items() if now.get(name) != signature]

    def _signatures(self) -> dict[str, _Signature]:
        paths = {name: self._folder / name for name in self._plan.files}
        return {
            name: _signature(path)
            for name, path in paths.items()
            if path.exists() and name not in self._plan.modules
        }

    def import_module(
        self, name: str, variables: Any = None, _: Any = None, names: Any = (), level: int = 0
    ) -> Any:
        """`__import__` for the instructor's code. The kernel imports a module of the student's."""
        try:
            return builtins.__import__(name, variables, None, names, level)
        except ModuleNotFoundError as error:
            top, _, _ = name.partition(".")
            is_here = Path(top).is_dir() or Path(f"{top}.py").exists()
            if level or not is_here or not f"{name}.".startswith(f"{error.name}."):
                raise
        module = self._link.ask("import", name)
        return module if names else self._link.ask("import", top)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._checks and not self._is_verifying:
            self._checks[event](*arguments)

    def _check_open(self, file: Any, _mode: object, flags: int) -> None:
        if isinstance(file, int):
            return
        path = Path(os.path.abspath(os.fsdecode(file)))
        is_in_folder = path.is_relative_to(self._folder)
        if flags & _WRITING and is_in_folder and not self.may_write:
            raise PermissionError(f"The judge leaves the writing of {path.name} to the kernel.")
        if flags & os.O_TRUNC:
            return
        if is_in_folder and str(path.relative_to(self._folder)) in self._plan.files:
            self._verify(path)
            self._read_in_test.add(path)
        elif self._is_shared(path):
            self._has_opened_students_file = True

    def _verify(self, path: Path) -> None:
        self._is_verifying = True
        try:
            signature = _signature(path)
            if self._verified.get(path) == signature:
                return
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            raise self._changed(path) from None
        finally:
            self._is_verifying = False
        if digest != self._plan.files[str(path.relative_to(self._folder))]:
            raise self._changed(path)
        self._verified[path] = signature

    def _changed(self, path: Path) -> BaseException:
        return self._link.refuse(f"reads {path.name}, which the notebook's code has changed")

    def _check_compile(self, source: Any, file_name: Any) -> None:
        if not isinstance(source, bytes | str) or file_name not in ("<string>", "<unknown>"):
            return
        if not (self._link.exchange.has_students_text or self._has_opened_students_file):
            return
        caller = sys._getframe(2)
        if file_name == "<unknown>":  # `ast.parse`, which runs nothing
            caller = caller.f_back or caller
        is_evaluator = str(dict.get(caller.f_globals, "__name__")).startswith(_EVALUATORS)
        is_tests_own = file_name == "<string>" and self._code.has(caller)
        if (is_evaluator or is_tests_own) and not self._code.holds_text(os.fsdecode(source)):
            raise self._link.refuse("evaluates text that may be the student's")

    def _check_program(self, file: Any) -> None:
        if not isinstance(file, str | os.PathLike) or str(file).startswith("<"):
            return
        path = Path(os.path.abspath(file))
        is_instructors = os.path.relpath(path, self._folder) in self._plan.modules
        if not is_instructors and os.path.isfile(path) and self._is_shared(path):
            raise self._link.refuse(f"runs {path.name}, which the student's code can write")

    def _check_unpickling(self, *_: object) -> None:
        if self._has_opened_students_file or self._link.exchange.has_students_text:
            caller = str(dict.get(sys._getframe(2).f_globals, "__name__"))
            if not caller.startswith("multiprocessing"):
                raise self._link.refuse("unpickles data that may be the student's")

    def _is_shared(self, location: str | Path) -> bool:
        """Whether the kernel can write there."""
        path = Path(os.path.abspath(location))
        if path.is_relative_to(self._folder):
            return True
        if not any(path.is_relative_to(folder) for folder in self._shared):
            return False
        return not path.exists() or not os.statvfs(path).f_flag & os.ST_RDONLY

    def _finder_for(self, entry: str) -> "_GivenFolder":
        if not self._is_shared(entry):
            raise ImportError  # Python then tries its own finders
        return _GivenFolder(self, Path(os.path.abspath(entry)))

    def text_of(self, path: Path) -> str | None:
        return self._plan.modules.get(os.path.relpath(path, self._folder))

    def has_modules_in(self, folder: Path) -> bool:
        start = os.path.relpath(folder, self._folder) + os.sep
        return any(name.startswith(start) for name in self._plan.modules)

    def run_module(self, module: ModuleType, path: Path) -> None:
        text = self.text_of(path) or ""
        self._code.add(str(path), text)
        self._note_file(str(path))
        self._link.given.add(f"{module.__name__}:")
        own = {"__import__": self.import_module, TYPE_OF: self._link.type_of}
        vars(module).update(__file__=str(path), __builtins__=vars(builtins) | own)
        exec(compiled(ast.parse(text), str(path)), vars(module))


@dataclass(frozen=True)
class _GivenFolder:
    """Finds the instructor's modules in a folder that the kernel can write, and no others."""

    guard: Guard
    folder: Path

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        place = self.folder / name.rpartition(".")[2]
        module_file = place.with_suffix(".py")
        if self.guard.text_of(module_file) is not None:
            return spec_from_loader(name, _GivenModule(self.guard, module_file))  # type: ignore[arg-type]
        if not self.guard.has_modules_in(place):
            return None
        spec = ModuleSpec(name, _GivenModule(self.guard, place / "__init__.py"))  # type: ignore[arg-type]
        spec.submodule_search_locations = [str(place)]
        return spec


@dataclass(frozen=True)
class _GivenModule:
    guard: Guard
    path: Path

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.guard.run_module(module, self.path)


def _signature(path: Path) -> _Signature:
    """No process in the sandbox can change a file and keep these."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns
