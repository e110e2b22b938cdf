"""What must be known of a type for its values to cross as copies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..wire import MOST_RAW_BYTES, too_large


@dataclass(frozen=True)
class Kind:
    """`parts` takes a value apart into simpler ones, and raises if this one cannot cross.

    `build` puts the parts together. It gets whatever the student's kernel chose to send, so it must
    never hand a part to anything that evaluates text or unpickles.
    """

    of: type | str  # a library's type goes by its name, since the library may not be installed
    parts: Callable[[Any], Iterable[Any]]
    build: Callable[[list[Any]], Any]
    # Makes its first argument like its second. Only a type that can be changed in place has one.
    refill: Callable[[Any, Any], object] | None = None
    is_container: bool = False  # its parts are its own objects, and were not made for the crossing
    may_hold_itself: bool = False  # then `build` takes an empty list too
    is_a_family: bool = False  # the library's own subclasses are of this kind too

    @cached_property
    def tag(self) -> str:
        return self.of if isinstance(self.of, str) else self.of.__name__


def checked(value: Any, *allowed: type) -> Any:
    if type(value) not in allowed:
        raise TypeError(f"a {type(value).__name__} is out of place")
    return value


def checked_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """Refuse a shape such as (10**9, 0), which takes no bytes to send and much memory to use."""
    entries = 1
    for size in checked(shape, tuple):
        entries *= checked(size, int) or 1
        if not 0 < entries <= MOST_RAW_BYTES:
            raise too_large()
    return tuple(shape)
