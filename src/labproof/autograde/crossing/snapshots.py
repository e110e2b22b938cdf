"""How a changeable value was when it crossed, for telling later whether it has changed.

Some twenty values are checked before each message, and hardly any has changed. Encoding them all
would take half of a test's time, so small lists, dicts and arrays are first given a quick look.
"""

from __future__ import annotations

import json
from operator import is_
from typing import Any

from . import encoding
from .encoding import Encoder, Sender, digest, without_lending
from .numeric import is_numeric_array

_MOST_COPIED_BYTES = 100_000  # of a larger value, only a hash is kept
# In a value made of these and of NumPy's numbers, nothing can change but a list, dict or array.
_SIMPLE_TAGS = frozenset(["list", "dict", "tuple", encoding.LENT])


class ArraySnapshot:
    def __init__(self, array: Any) -> None:
        self.value = array
        self.member_ids = [id(array)]
        self.size = array.nbytes
        self._state = (array.tobytes(), array.shape, array.dtype, array.flags.writeable)

    def differs(self) -> bool:
        array = self.value
        return self._state != (array.tobytes(), array.shape, array.dtype, array.flags.writeable)


class _ItemsSnapshot:
    """Which objects a list or a dict holds. An equal one is not enough, since 1 equals 1.0."""

    def __init__(self, container: list[Any] | dict[Any, Any]) -> None:
        self._container = container
        self._items = tuple(_items_of(container))

    def differs(self) -> bool:
        items = _items_of(self._container)
        return len(items) != len(self._items) or not all(map(is_, items, self._items))


class EncodedSnapshot:
    def __init__(self, value: Any, sender: Sender) -> None:
        self.value = value
        self._sender = sender
        encoder = without_lending(sender)
        pieces = _encoded(value, encoder)
        self._fingerprint = digest(pieces)
        self._members = encoder.changeable  # itself, and the changeable values in it
        self.member_ids = list(map(id, self._members))
        self.size = sum(map(len, pieces))
        self._quick_looks: list[ArraySnapshot | _ItemsSnapshot] = []
        if self.size <= _MOST_COPIED_BYTES and encoder.tags <= _SIMPLE_TAGS:
            self._quick_looks = [
                _ItemsSnapshot(member) if type(member) in (list, dict) else ArraySnapshot(member)
                for member in self._members
            ]

    def differs(self) -> bool:
        if self._quick_looks and not any(look.differs() for look in self._quick_looks):
            return False
        return digest(_encoded(self.value, without_lending(self._sender))) != self._fingerprint


Snapshot = ArraySnapshot | EncodedSnapshot


def snapshot_of(value: Any, sender: Sender) -> Snapshot:
    if is_numeric_array(value) and value.nbytes <= _MOST_COPIED_BYTES:
        return ArraySnapshot(value)
    return EncodedSnapshot(value, sender)


def _items_of(container: list[Any] | dict[Any, Any]) -> list[Any]:
    return container if isinstance(container, list) else [*container, *container.values()]


def _encoded(value: Any, encoder: Encoder) -> list[bytes]:
    return [json.dumps(encoder.encode(value)).encode(), *encoder.raw]
