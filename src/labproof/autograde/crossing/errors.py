"""Exceptions cross with their type, so that a test can expect one."""

from __future__ import annotations

from typing import Any

from .names import MAIN, already_loaded, module_of, name_of

# Attributes of an exception that has crossed.
TEXT = "_labproof_text"
TRACEBACK = "_labproof_traceback"

# A test runner would count a test that raised one of these as no failure.
_EXCUSES = ("SkipTest", "Skipped", "XFailed", "_ShouldStop", "_ExpectedFailure")


class ErrorClasses:
    """Finds this side's class for each of the other side's, or makes one like it."""

    def __init__(self) -> None:
        self._made: dict[str, type[BaseException]] = {}
        self._names: dict[type, str] = {}
        self._sent: dict[str, type[BaseException]] = {}

    def parts(self, cls: type[BaseException]) -> list[Any]:
        """Return the class's name, followed by those of its bases that are exceptions."""
        name = self._names.get(cls) or name_of(cls)
        if cls not in self._names and name not in self._made:
            self._sent[name] = cls
        return [name, *(base for base in cls.__bases__ if issubclass(base, BaseException))]

    def build(self, parts: list[Any]) -> type[BaseException]:
        name, *bases = parts
        known = self._sent.get(name) or already_loaded(name)
        if isinstance(known, type) and issubclass(known, BaseException):
            is_excuse = any(base.__name__ in _EXCUSES for base in known.__mro__)
            return RuntimeError if is_excuse else known
        if name not in self._made:
            if not bases or not all(issubclass(base, BaseException) for base in bases):
                raise TypeError("an exception derives from exceptions")
            body = {"__str__": _text, "__module__": module_of(name) or MAIN}
            self._made[name] = type(name.rpartition(":")[2].rpartition(".")[2], (*bases,), body)
            self._names[self._made[name]] = name
        return self._made[name]


def error_parts(error: BaseException) -> list[Any]:
    attributes = tuple(item for item in vars(error).items() if not item[0].startswith("_"))
    if isinstance(error, OSError) and error.filename is not None:
        attributes += (("filename", error.filename),)
    if isinstance(error, StopIteration):
        attributes += (("value", error.value),)
    if isinstance(error, ImportError):
        attributes += (("name", error.name),)
    return [type(error), tuple(error.args), attributes, str(error)]


def build_error(parts: list[Any]) -> BaseException:
    """Make the exception without running its class's own code, unless the class is Python's."""
    cls, arguments, attributes, text = parts
    if not issubclass(type(cls), type) or BaseException not in cls.__mro__:
        raise TypeError("that is no exception")
    error = _made(cls, arguments)
    for name, value in attributes:
        is_code = callable(getattr(cls, name, None)) or issubclass(type(value), type)
        if not name.startswith("_") and not is_code:
            object.__setattr__(error, name, value)
    vars(error)[TEXT] = str(text)
    return error


def _made(cls: Any, arguments: tuple[Any, ...]) -> BaseException:
    nearest_builtin = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    error: BaseException = nearest_builtin.__new__(cls, *arguments)
    nearest_builtin.__init__(error, *arguments)
    return error


def _text(error: BaseException) -> str:
    return str(vars(error).get(TEXT, BaseException.__str__(error)))
