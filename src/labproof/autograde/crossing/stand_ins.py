"""What takes the place of an object that stays on the other side, and forwards its every use."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Protocol

from .names import name_of
from .wire import Uncrossable

_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHERS = (
    "call len iter next reversed contains getitem setitem delitem enter exit bool int float "
    "complex index round trunc floor ceil neg pos abs invert fspath array instancecheck "
    "subclasscheck str repr format dir eq ne lt le gt ge hash"
)
SPECIAL_METHODS = frozenset(
    [f"__{prefix}{name}__" for name in _ARITHMETIC.split() for prefix in ("", "r", "i")]
    + [f"__{name}__" for name in _OTHERS.split()]
)
# These must answer as the object's own would, even where it has only the one that all objects have.
_ALWAYS = ("__str__", "__repr__", "__format__", "__dir__", "__eq__", "__ne__")
# Libraries look for these to read an object's memory, or to hand a whole operation over to it.
_NEVER_FORWARDED = ("__array", "__cuda", "__dlpack", "__torch", "__jax", "__pandas", "_sympy_")


class Owner(Protocol):
    """This side's end of the conversation."""

    def operate(self, stand_in: StandIn, operation: str, *arguments: Any) -> Any: ...
    def apparent_class(self, stand_in: StandIn) -> type: ...
    def release(self, number: int) -> None: ...


@dataclass(frozen=True)
class Description:
    """What is known of the class of an object on the other side."""

    name: str
    lineage: tuple[str, ...]  # the full names of the class and its bases
    special_methods: frozenset[str]  # without those that it has from `object`


@dataclass
class Ticket:
    """Which object a stand-in is for."""

    owner: Owner
    number: int
    description: Description
    variables: set[str] = field(default_factory=set)  # in which it was found


class StandIn:
    """Each class of the other side's gets a subclass of this, with the same special methods."""

    __slots__ = ("__weakref__", "_labproof_ticket")

    def __getattr__(self, name: str) -> Any:
        if name.startswith(_NEVER_FORWARDED):
            raise AttributeError(name)
        return ticket_of(self).owner.operate(self, "getattr", name)

    def __setattr__(self, name: str, value: Any) -> None:
        ticket_of(self).owner.operate(self, "setattr", name, value)

    def __delattr__(self, name: str) -> None:
        ticket_of(self).owner.operate(self, "delattr", name)

    def __getattribute__(self, name: str) -> Any:
        # Without this, the stand-in's own class would answer for these.
        if name in ("__doc__", "__module__", "__init__", "__slots__"):
            raise AttributeError(name)
        if name == "__class__":  # `isinstance` goes by it
            return ticket_of(self).owner.apparent_class(self)
        return object.__getattribute__(self, name)

    def __copy__(self) -> Any:
        return ticket_of(self).owner.operate(self, "copy")

    def __deepcopy__(self, memo: object) -> Any:
        return ticket_of(self).owner.operate(self, "deepcopy")

    def __reduce_ex__(self, protocol: object) -> Any:
        name = ticket_of(self).description.name
        raise Uncrossable(f"needs a pickle of a {name} that lives in the other process")

    def __del__(self) -> None:
        ticket = ticket_of(self)
        ticket.owner.release(ticket.number)


def is_stand_in(value: object) -> bool:
    return issubclass(type(value), StandIn)


def ticket_of(stand_in: StandIn) -> Ticket:
    ticket: Ticket = object.__getattribute__(stand_in, "_labproof_ticket")
    return ticket


@lru_cache(maxsize=4096)
def describe(cls: Any) -> str:
    """Return the text from which the other side makes stand-ins for objects of this class."""
    own = {
        name: method
        for base in reversed(cls.__mro__[:-1])
        for name, method in vars(base).items()
        if name in SPECIAL_METHODS
    }
    methods = sorted(name for name, method in own.items() if method or name == "__hash__")
    return json.dumps([cls.__name__, [name_of(base) for base in cls.__mro__], methods])


def make_stand_in(owner: Owner, number: int, described: str) -> StandIn:
    cls, description = _class_for(described)
    stand_in: StandIn = object.__new__(cls)
    object.__setattr__(stand_in, "_labproof_ticket", Ticket(owner, number, description))
    return stand_in


@lru_cache(maxsize=4096)
def _class_for(described: str) -> tuple[type, Description]:
    name, lineage, methods = json.loads(described)
    description = Description(name, tuple(map(str, lineage)), SPECIAL_METHODS.intersection(methods))
    body: dict[str, Any] = {"__slots__": (), "__hash__": object.__hash__}
    body.update((name, _forwarder(name)) for name in {*description.special_methods, *_ALWAYS})
    return type(description.name, (StandIn,), body), description


def _forwarder(name: str) -> Callable[..., Any]:
    def call(stand_in: StandIn, /, *arguments: Any, **options: Any) -> Any:
        return ticket_of(stand_in).owner.operate(stand_in, name, arguments, tuple(options.items()))

    def as_array(stand_in: StandIn, dtype: object = None, copy: object = None) -> Any:
        return ticket_of(stand_in).owner.operate(stand_in, name)

    def leave(stand_in: StandIn, kind: object, error: object, traceback: object) -> Any:
        return ticket_of(stand_in).owner.operate(stand_in, name, kind, error, None)

    def forward(stand_in: StandIn, *arguments: Any) -> Any:
        return ticket_of(stand_in).owner.operate(stand_in, name, *arguments)

    special: dict[str, Callable[..., Any]] = {
        "__call__": call,
        "__array__": as_array,
        "__exit__": leave,
    }
    return special.get(name, forward)
