"""Calling a notebook's function in other processes, which need not have labproof installed.

cloudpickle sends the function with the globals, helpers and imports that it uses. The worker must
have cloudpickle too, and the same minor version of Python.
"""

import base64
import importlib
import inspect
import io
import json
import linecache
import marshal
import pickle
import pkgutil
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from labproof.errors import LabproofError
from labproof.system import worker_program
from labproof.system.platforms import is_windows
from labproof.system.processes import Command, run_all
from labproof.system.worker_program import RESULT_MARK, STARTED_MARK, Payload, python_version

# Linux allows 128 KiB in one argument, and over ssh the worker's program shares it.
_MAX_PAYLOAD_KIB = 120
# Functions in notebooks of the first release may use these without importing them.
_STANDARD_MODULES = ("hashlib", "json", "math", "os", "statistics", "sys", "threading", "time")
# Gloo reports each connection, from several threads at once.
_GLOO_CHATTER = re.compile(r"\[Gloo\]|peer ranks|is connected to|^[\d\s]+$")


def work_alone() -> None:
    """Join no other worker."""


@dataclass(frozen=True)
class Call:
    """A function for a worker to call. It must return something that JSON can hold."""

    function: Callable[..., object]
    arguments: Mapping[str, object] = field(default_factory=dict)
    # Other functions that it may call by name. Those of the notebook are found without this.
    helpers: Sequence[Callable[..., object]] = ()
    # What a name means on the worker if the notebook does not define it.
    fallback_names: Mapping[str, object] = field(default_factory=dict)
    # For workers that lack labproof: whatever the function uses of it is sent along.
    sends_labproof: bool = False


def python_arguments(
    call: Call, *, join: Callable[[], None] = work_alone, remedy: str = ""
) -> list[str]:
    """Return the arguments that make a Python run `join`, then make the call and print its result.

    `remedy` tells the student what to do if that Python does not match the notebook's.
    """
    sources: dict[str, list[str]] = {}
    with _pickled_by_value(_own_modules(call)):
        payload = Payload(
            python=python_version(),
            remedy=remedy,
            join=_pickle(join, sources),
            work=_pickle(partial(call.function, **call.arguments), sources),
            fallback_names=_pickle(_fallback_names(call), sources),
            sources=sources,
        )
    packed = base64.b64encode(zlib.compress(pickle.dumps(payload, protocol=4))).decode()
    if len(packed) > _MAX_PAYLOAD_KIB * 1024:
        raise LabproofError(
            f"Your function, with its arguments and the notebook's variables that it uses, takes "
            f"{len(packed) // 1024:,} KiB, and a worker can be sent {_MAX_PAYLOAD_KIB} KiB. Make "
            "or load large values inside the function."
        )
    return ["-c", inspect.getsource(worker_program), packed]


def local_python(call: Call, *, join: Callable[[], None] = work_alone) -> list[str]:
    """Return a command line that makes the call once, in the notebook's own Python."""
    *program, payload = python_arguments(call, join=join)
    if is_windows():  # where a whole command line has at most 32,767 characters
        with tempfile.NamedTemporaryFile(prefix="labproof-", delete=False) as file:
            file.write(payload.encode())
        payload = worker_program.FILE_MARK + file.name
    # With -P, a file in the student's folder cannot take the place of a library.
    return [sys.executable, "-P", *program, payload]


def results_of(commands: Sequence[Command], start_seconds: float = 60) -> list[Any]:
    """Run the workers together and return each one's result. Show all else that they print."""
    results: dict[int, Any] = {}

    def on_line(number: int, line: str) -> None:
        if line.startswith(RESULT_MARK):
            results[number] = json.loads(line.removeprefix(RESULT_MARK))
        elif line.strip() and not _GLOO_CHATTER.search(line):
            print(f"[{commands[number].label}] {line}")

    run_all(commands, on_line, together=True, start_seconds=start_seconds, start_mark=STARTED_MARK)
    missing = [command.label for number, command in enumerate(commands) if number not in results]
    if missing:
        raise LabproofError(f"{', '.join(missing)} ended without a result. Run the cell again.")
    return [results[number] for number in range(len(commands))]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the source of all code that it pickles, for the worker's tracebacks."""

    def __init__(self, file: io.BytesIO, sources: dict[str, list[str]]) -> None:
        super().__init__(file)
        self._sources = sources

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            self._sources[value.co_filename] = linecache.getlines(value.co_filename)
            # cloudpickle would drop the name of the code's file, and marshal keeps it.
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _pickle(value: object, sources: dict[str, list[str]]) -> bytes:
    """Return the pickled value, and add the lines of its files and cells to `sources`."""
    pickled = io.BytesIO()
    try:
        _Pickler(pickled, sources).dump(value)
    except Exception as error:  # a value's own __reduce__ may raise anything
        raise LabproofError(
            f"Your function uses a value that cannot be sent to a worker ({error}). Make that "
            "value inside the function, or work out what you need of it beforehand and use only "
            "the result."
        ) from error
    return pickled.getvalue()


def _fallback_names(call: Call) -> dict[str, object]:
    modules = {name: importlib.import_module(name) for name in _STANDARD_MODULES}
    helpers = {helper.__name__: helper for helper in call.helpers if inspect.isfunction(helper)}
    return {**modules, **call.fallback_names, **helpers}


def _own_modules(call: Call) -> set[ModuleType]:
    """Return the modules that the worker lacks: the student's own files, and perhaps labproof."""
    functions = filter(inspect.isfunction, (call.function, *call.helpers))
    names = {function.__module__ for function in functions}
    if call.sends_labproof:
        names.add("labproof")
    else:
        names = {name for name in names if not name.startswith("labproof.")}
    folder = Path.cwd()
    for found in pkgutil.iter_modules([str(folder)]):
        file = getattr(sys.modules.get(found.name), "__file__", None)
        if file and Path(file).resolve().parent in (folder, folder / found.name):
            names.add(found.name)
    return {sys.modules[name] for name in names if name in sys.modules}


@contextmanager
def _pickled_by_value(modules: Iterable[ModuleType]) -> Iterator[None]:
    """Have cloudpickle send the code of these modules, and not only their names."""
    with ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
