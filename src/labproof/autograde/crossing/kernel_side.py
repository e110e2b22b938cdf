"""The kernel's end of the conversation. It runs beside the student's code, so nothing relies on it.

In place of a sealed test, the kernel gets a cell that calls `SERVE`. That does what the judge asks
until the judge hangs up.
"""

from __future__ import annotations

import builtins
import importlib
import io
import os
import pickle
import socket
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from types import FunctionType, ModuleType
from typing import Any

from . import encoding
from .encoding import NotData, digest_of_data
from .kinds import inherited_kind, kind_of
from .names import imported, name_of
from .peer import Message, Peer, operate_on
from .stand_ins import StandIn
from .surroundings import SETTINGS
from .wire import Uncrossable

SERVE = "__labproof_sealed_test__"

_MOST_PRINTED = 4 * 2**20  # characters between two messages
_MOST_WARNINGS = 100
_MOST_FRAMES = 20
_OUR_FOLDER = os.path.dirname(__file__)


def install(shell: Any, descriptor: int) -> None:
    """`descriptor` is a socket on which a new connection to the judge arrives for each test."""
    os.set_inheritable(descriptor, False)
    kernel = KernelPeer(shell.user_global_ns)
    arrivals = socket.socket(fileno=descriptor)

    def serve() -> None:
        _, descriptors, _, _ = socket.recv_fds(arrivals, bufsize=1, maxfds=1)
        with socket.socket(fileno=descriptors[0]) as connection:
            connection.settimeout(None)  # whatever default the notebook has set
            kernel.serve(connection)

    setattr(builtins, SERVE, serve)


class KernelPeer(Peer):
    def __init__(self, variables: dict[str, Any]) -> None:
        super().__init__(first_number=2)
        self._variables = variables
        self._notes: list[list[Any]] = []
        self._printed = 0
        self._warnings = 0
        self._process = os.getpid()
        self._replaced: dict[tuple[str, str], Any] = {}  # what a test's mocks stand in place of
        self._set_aside: dict[str, Any] = {}  # variables that a test has removed for a while
        self._before_test: dict[str, Any] = {}  # what it has replaced or removed of the others
        self._functions: dict[str, Any] = {}  # that the test has fetched, by variable
        self._operations: dict[str, Callable[..., Any]] = {
            "fetch": self._fetch,
            "variables": lambda: tuple(variables),
            "delete": self._delete,
            "take the notes": lambda: None,
            "differences": self._differences,
            "import": importlib.import_module,
            "apply": lambda name, *arguments: imported(name)(*arguments),
            "name": name_of,
            "content": _content,
            "equals anything": _equals_anything,
        }

    def serve(self, connection: socket.socket) -> None:
        self.connection = connection
        try:
            with self._noting_output():
                self.answer_until_hangup()
        except KeyboardInterrupt:
            self._variables.update(self._before_test)  # the test cannot put them back now
            raise
        finally:
            for (owner, name), original in self._replaced.items():
                setattr(imported(owner), name, original)
            self._replaced.clear()
            self._before_test.clear()
            self._functions.clear()
            self.connection = None
            self.twins.forget_all()
            self.take_notes()

    def perform(self, operation: str, arguments: tuple[Any, ...]) -> Any:
        if operation in self._operations:
            return self._operations[operation](*arguments)
        return operate_on(arguments[0], operation, arguments[1:])

    def operate(self, stand_in: StandIn, operation: str, *arguments: Any) -> Any:
        if self.connection is None or os.getpid() != self._process:
            raise RuntimeError("This object belongs to a sealed test, and works only in its calls.")
        return super().operate(stand_in, operation, *arguments)

    def parts_of_other(self, value: Any) -> tuple[str, list[Any]]:
        if isinstance(value, type) and (is_data_type(value) or self.is_given(value)):
            return encoding.NAMED, [name_of(value)]
        return self.lend(value)

    def may_make(self, cls: type) -> bool:
        return True  # the judge is trusted

    def build_other(self, tag: str, parts: list[Any]) -> Any:
        if tag == encoding.NAMED:
            return imported(parts[0])
        if tag == encoding.PICKLED:
            return pickle.loads(parts[0])  # the judge's, which is trusted
        return super().build_other(tag, parts)

    def take_notes(self) -> tuple[Any, ...]:
        notes, self._notes = self._notes, []
        self._printed = self._warnings = 0
        taken = [
            tuple(note) if note[0] == "warning" else (note[0], "".join(note[1:])) for note in notes
        ]
        if any(self._variables.get(name) is not each for name, each in self._functions.items()):
            taken.append(("rebound",))  # any note makes the judge fetch its functions again
        return tuple(taken)

    def act_on(self, message: Message) -> None:
        for what, *details in message.notes:
            if what == "given":
                self.given = set(details)
            elif what == "store":
                name, value = details
                self._remember(name)
                self._variables[name] = value
            elif what == "set aside":
                self._set_aside[details[0]] = self._variables.get(details[0])
            elif what == "put back":
                self._variables[details[0]] = self._set_aside.pop(details[0])
            elif what == "run":
                with suppress(Exception):  # the judge has run it too, and has the error to show
                    exec(details[0], self._variables)
            elif what == "setting":
                name, value = details
                SETTINGS[name].write(value)
            elif what == "replace":
                owner, name, value = details
                self._replaced.setdefault((owner, name), vars(imported(owner)).get(name))
                setattr(imported(owner), name, value)
            elif what == "restore":
                owner, name = details
                setattr(imported(owner), name, self._replaced.pop((owner, name)))

    def _fetch(self, name: str) -> tuple[bool, Any]:
        """Return whether there is such a variable, and its value."""
        value = self._variables.get(name)
        if type(value) is FunctionType:
            self._functions[name] = value
        else:
            self._functions.pop(name, None)
        return name in self._variables, value

    def _remember(self, name: str) -> None:
        if name in self._variables:
            self._before_test.setdefault(name, self._variables[name])

    def _delete(self, name: str) -> bool:
        """Return whether there was such a variable."""
        self._remember(name)
        was_defined = name in self._variables
        self._variables.pop(name, None)
        return was_defined

    def traceback_of(self, error: BaseException) -> str:
        lines = []
        for frame in traceback.extract_tb(error.__traceback__, limit=-_MOST_FRAMES):
            if not frame.filename.startswith(_OUR_FOLDER):
                is_a_cell = "ipykernel_" in frame.filename
                place = "A cell of the notebook" if is_a_cell else frame.filename
                lines.append(f"{place}, line {frame.lineno}, in {frame.name}\n    {frame.line}")
        return "\n".join(lines)

    def _differences(
        self, folder: str, data: tuple[tuple[str, str], ...], modules: tuple[tuple[str, str], ...]
    ) -> tuple[Any, ...]:
        """Say whether the folder is another, and which variables hold other data or modules."""
        found = [self._variables.get(name) for name, _ in modules]
        return (
            os.getcwd() != folder,
            tuple(self._digest(name) != digest for name, digest in data),
            tuple(
                type(module) is ModuleType and module.__name__ != wanted
                for module, (_, wanted) in zip(found, modules, strict=True)
            ),
        )

    def _digest(self, name: str) -> str:
        try:
            return digest_of_data(self, self._variables[name])
        except (KeyError, NotData, Uncrossable):
            return ""

    @contextmanager
    def _noting_output(self) -> Iterator[None]:
        """The judge repeats what is printed and warned of, where a test may be listening."""
        with (
            redirect_stdout(_Stream("stdout", self._note_text)),
            redirect_stderr(_Stream("stderr", self._note_text)),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("always")
            warnings.showwarning = self._note_warning  # type: ignore[assignment]
            yield

    def _note_text(self, stream: str, text: str) -> None:
        self._printed += len(text)
        if self._printed > _MOST_PRINTED or not text:
            return
        if self._notes and self._notes[-1][0] == stream:
            self._notes[-1].append(text)
        else:
            self._notes.append([stream, text])

    def _note_warning(self, message: Any, category: Any, file: str, line: int, *_: Any) -> None:
        self._warnings += 1
        if self._warnings <= _MOST_WARNINGS:
            self._notes.append(["warning", str(message), category, file, line])


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, name: str, note: Callable[[str, str], None]) -> None:
        self._name = name
        self._note = note

    def write(self, text: str) -> int:
        self._note(self._name, str.__str__(text))
        return len(text)


def is_data_type(cls: type) -> bool:
    """Whether it is a class that makes only data, so that a test may safely be given it."""
    if cls in (bool, bytes, object) or name_of(cls) == "inspect:_empty":
        return True
    is_simple = cls.__module__ in ("builtins", "collections", "numpy", "fractions", "datetime")
    return is_simple and kind_of(cls) is not None


def _content(value: Any) -> Any:
    """Return the plain data in an instance of a subclass, and any other object as it is."""
    with suppress(Exception):
        if kind := inherited_kind(type(value)):
            return kind.build(list(kind.parts(value)))
    return value


def _equals_anything(value: Any) -> bool:
    with suppress(Exception):
        return bool(value == object())
    return False
