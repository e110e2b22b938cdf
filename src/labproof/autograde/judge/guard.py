"""Keeping the student's code and files from taking the place of the instructor's, in the judge.

The judge shares the kernel's folder, since a test may read what an answer wrote. So it checks the
instructor's files as it opens them, and runs nothing that may have come from the kernel.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from labproof.autograde.judge.code import InstructorsCode
from labproof.autograde.judge.link import Link
from labproof.autograde.judge.plan import Plan

_WRITING = os.O_WRONLY | os.O_RDWR
# These evaluate text that they are given.
_EVALUATORS = ("sympy.parsing", "pandas.core.computation")
_Signature = tuple[int, int, int]


class Guard:
    def __init__(self, plan: Plan, link: Link, code: InstructorsCode) -> None:
        self.may_write = False  # the kernel has run the setup too, and its files must stand
        self._plan = plan
        self._link = link
        self._code = code
        self._folder = Path.cwd()
        self._shared = (Path.home(), Path(tempfile.gettempdir()), Path("/dev/shm"))
        self._verified: dict[Path, _Signature] = {}
        self._at_start = self._signatures() if plan.is_trial else {}
        self._read_in_test: set[Path] = set()
        self._students_files_opened = 0
        self._inputs_at_last_given_file = 0
        self._is_verifying = False
        self._checks: dict[str, Callable[..., None]] = {
            "open": self._check_open,
            "os.listdir": self._check_listing,
            "os.scandir": self._check_listing,
            "compile": self._check_compile,
            "exec": lambda code: self._check_program(getattr(code, "co_filename", "")),
            "ctypes.dlopen": self._check_program,
            "pickle.find_class": self._check_unpickling,
        }

    def install(self) -> None:
        checks = self._checks

        # Every `id(...)` calls this, and Python calls a function in half the time of a method.
        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in checks and not self._is_verifying:
                checks[event](*arguments)

        sys.addaudithook(audit)

    def kernel_can_write(self, location: str | Path) -> bool:
        path = Path(os.path.abspath(location))
        if path.is_relative_to(self._folder):
            return True
        is_pythons = path.is_relative_to(sys.prefix) or path.is_relative_to(sys.base_prefix)
        if is_pythons or not any(path.is_relative_to(folder) for folder in self._shared):
            return False
        return not path.exists() or not os.statvfs(path).f_flag & os.ST_RDONLY

    def check_files(self, source: str) -> None:
        """Check the files that a test has read, and those that it names, which C may have read."""
        read, self._read_in_test = self._read_in_test, set()
        for path in read:
            if not path.exists() or _signature(path) != self._verified[path]:
                raise self._changed(path)
        for path in self._data_files():
            if path.name in source:
                self._verify(path)

    def written_files(self) -> list[str]:
        """List the instructor's files that the trial has written, even with the same bytes."""
        now = self._signatures()
        written = [path for path, signature in self._at_start.items() if now.get(path) != signature]
        return [str(path.relative_to(self._folder)) for path in written]

    @property
    def _students_inputs(self) -> int:
        """How often text or bytes have come that the student's code chose."""
        return self._link.texts_received + self._students_files_opened

    def _data_files(self) -> list[Path]:
        return [self._folder / name for name in self._plan.files if name not in self._plan.modules]

    def _signatures(self) -> dict[Path, _Signature]:
        paths = [self._folder / name for name in self._plan.files]
        return {path: _signature(path) for path in paths if path.exists()}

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
            self._inputs_at_last_given_file = self._students_inputs
        elif self.kernel_can_write(path):
            self._students_files_opened += 1

    def _check_listing(self, folder: Any) -> None:
        """A test that goes over the files of a folder would pass if they were gone."""
        if isinstance(folder, int):
            return
        listed = Path(os.path.abspath(os.fsdecode(folder or ".")))
        if listed.is_relative_to(self._folder):
            for path in self._data_files():
                if path.is_relative_to(listed) and not path.exists():
                    raise self._changed(path)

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

    def _check_compile(self, source: Any, _file_name: object) -> None:
        if not self._students_inputs:
            return
        caller = sys._getframe(2)
        callers = (
            [caller, caller.f_back] if caller.f_back else [caller]
        )  # `ast.parse` may lie between
        modules = [str(dict.get(frame.f_globals, "__name__")) for frame in callers]
        if not self._code.has(caller) and not any(name.startswith(_EVALUATORS) for name in modules):
            return
        if not isinstance(source, bytes | str) or not self._code.holds_text(os.fsdecode(source)):
            raise self._link.refuse("evaluates text that may be the student's")

    def _check_program(self, file: Any) -> None:
        if not isinstance(file, str | os.PathLike) or str(file).startswith("<"):
            return
        path = Path(os.path.abspath(file))
        is_instructors = os.path.relpath(path, self._folder) in self._plan.modules
        if not is_instructors and os.path.isfile(path) and self.kernel_can_write(path):
            raise self._link.refuse(f"runs {path.name}, which the student's code can write")

    def _check_unpickling(self, *_: object) -> None:
        """Only the instructor's own file may be unpickled, straight after it is opened."""
        if self._students_inputs != self._inputs_at_last_given_file:
            raise self._link.refuse("unpickles data that may be the student's")


def _signature(path: Path) -> _Signature:
    """No process in the sandbox can change a file and keep these."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns
