"""A sealed test's variables. One that the judge lacks is fetched from the kernel."""

import builtins
import sys
from collections.abc import Collection, Iterator
from types import FrameType, ModuleType
from typing import Any

from labproof.autograde.crossing.names import MAIN, name_of
from labproof.autograde.crossing.stand_ins import is_stand_in, ticket_of
from labproof.autograde.judge.code import InstructorsCode
from labproof.autograde.judge.link import Link

_PYPLOT = "matplotlib.pyplot"


class Namespace(dict[str, Any]):
    def __init__(self, link: Link, code: InstructorsCode, own_builtins: dict[str, Any]) -> None:
        super().__init__(vars(ModuleType(MAIN)), __builtins__=_Builtins(self, own_builtins))
        self.is_testing = False  # the setup has nothing from the kernel
        self.students_names: set[str] = set()  # names that an answer has bound, even a builtin's
        self.fetched: dict[str, bool] = {}  # whether each was an object, and not data
        self.read_by_answers: Collection[str] = ()
        self.set_by_answers: Collection[str] = ()
        self.never_fetched: Collection[str] = ()
        self.uses_kernels_figures = False
        self._link = link
        self._code = code
        self._displaced: dict[str, Any] = {}  # given functions that a test took from the kernel
        self._cache: dict[str, tuple[Any, ...]] = {}
        self._cached_at = -1

    def owns(self, name: str) -> bool:
        return super().__contains__(name)

    def own(self, name: str) -> Any:
        return super().get(name)

    def own_names(self) -> list[str]:
        return list(super().keys())

    def forget(self, name: str) -> None:
        super().pop(name, None)
        self.students_names.add(name)

    def fetch(self, name: str) -> Any:
        """Return the kernel's value, or raise `KeyError`."""
        if not self.is_testing or name in self.never_fetched:
            raise KeyError(name)
        if self._cached_at != self._link.turns:  # a loop may read one large array many times
            self._cache = {}
            self._cached_at = self._link.turns
        if name not in self._cache:
            self._cache[name] = self._link.fetch(name)
        is_defined, value = self._cache[name]
        if not is_defined:
            raise KeyError(name)
        self.fetched[name] = is_stand_in(value)
        if is_stand_in(value):
            ticket_of(value).variables.add(name)
        return value

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        if (
            self.uses_kernels_figures
            and self.is_testing
            and value is sys.modules.get(_PYPLOT, self)
        ):
            return self._link.ask("import", _PYPLOT)
        return value

    def __missing__(self, name: str) -> Any:
        is_builtin = name in vars(builtins) or name in self.own("__builtins__")
        if is_builtin and name not in self.students_names:
            raise KeyError(name)
        return self.fetch(name)

    def __setitem__(self, name: str, value: Any) -> None:
        self._note_if_displaced(name)
        super().__setitem__(name, value)
        if not self.is_testing:
            return
        if name in self._displaced and self._displaced[name] is value:
            del self._displaced[name]
            self._link.given.add(name_of(value))
            self._link.notes.append(("put back", name))
            return
        shuts_a_builtin = name in vars(builtins) and (value is None or callable(value))
        is_put_back = is_stand_in(value) and name in self.fetched
        if name in self.read_by_answers or name in self.set_by_answers or shuts_a_builtin:
            self.store_in_kernel(name, value)
        elif is_put_back:
            self.store_in_kernel(name, value)
            self.forget(name)
        if name in self.set_by_answers:
            self.forget(name)

    def _note_if_displaced(self, name: str) -> None:
        """A test may remove a given helper, to see that an answer calls it, and put it back."""
        if self.is_testing and f"{MAIN}:{name}" in self._link.given:
            self._link.given.remove(f"{MAIN}:{name}")
            self._displaced[name] = self.own(name)
            self._link.notes.append(("set aside", name))

    def store_in_kernel(self, name: str, value: Any) -> None:
        self._link.notes.append(("store", name, value))
        self._cache.pop(name, None)

    def __delitem__(self, name: str) -> None:
        self._note_if_displaced(name)
        was_own = self.owns(name)
        super().pop(name, None)
        is_kernels_too = not was_own or name in self.read_by_answers or name in vars(builtins)
        was_kernels = self.is_testing and is_kernels_too and self._link.ask("delete", name)
        if not was_own and not was_kernels:
            raise KeyError(name)

    # The rest is for `globals()` and `locals()`.

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._kernels_names()

    def __iter__(self) -> Iterator[str]:
        return iter(self.names_for(sys._getframe(1)))

    def keys(self) -> Any:
        return dict.fromkeys(self.names_for(sys._getframe(1))).keys()

    def items(self) -> Any:
        return {name: self[name] for name in self.names_for(sys._getframe(1))}.items()

    def values(self) -> Any:
        return [self[name] for name in self.names_for(sys._getframe(1))]

    def names_for(self, caller: FrameType) -> list[str]:
        """A library that copies its caller's variables, as pandas does, gets only the judge's."""
        kernels = self._kernels_names() if self._code.has(caller) else ()
        return list(dict.fromkeys([*super().keys(), *kernels]))

    def get(self, name: str, default: Any = None) -> Any:
        # Libraries look in their caller's variables for such names as `__unittest`.
        if name.startswith("_") and not self.owns(name):
            return default
        try:
            return self[name]
        except KeyError:
            return default

    def _kernels_names(self) -> tuple[str, ...]:
        return tuple(self._link.ask("variables", plain=True)) if self.is_testing else ()


class _Builtins(dict[str, Any]):
    """Python looks here last. In the body of a class, it does not ask `Namespace.__missing__`."""

    def __init__(self, namespace: Namespace, own: dict[str, Any]) -> None:
        super().__init__(own)
        self._namespace = namespace

    def __missing__(self, name: str) -> Any:
        if name in vars(builtins):
            return vars(builtins)[name]
        return self._namespace.fetch(name)


def as_main_module(namespace: Namespace) -> ModuleType:
    """Return a `__main__` for the tests, which unittest searches and mocks change."""

    class Main(ModuleType):
        __dict__ = namespace

        def __getattr__(self, name: str) -> Any:
            if name.startswith("__") and not namespace.owns(name):
                raise AttributeError(name)
            try:
                return namespace[name]
            except KeyError:
                raise AttributeError(f"module {MAIN!r} has no attribute {name!r}") from None

        def __setattr__(self, name: str, value: Any) -> None:
            namespace[name] = value

        def __delattr__(self, name: str) -> None:
            del namespace[name]

        def __dir__(self) -> list[str]:
            return namespace.own_names()

    return Main(MAIN)
