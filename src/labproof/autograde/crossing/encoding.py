"""From a value to JSON and bytes.

None, a bool, a float, a text and a short int are themselves. Anything else is a list of a tag, a
twin's number or None, and then its parts. The tag is a kind's, or one of those below.
"""

from __future__ import annotations

import enum
import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from .errors import ErrorClasses, error_parts
from .kinds import inherited_kind, kind_of
from .kinds.arrays import view_parts
from .kinds.kind import Kind
from .kinds.standard import keys_and_values
from .names import name_of
from .numeric import SCALAR_KIND, code_of, is_numeric_array
from .stand_ins import is_stand_in, ticket_of
from .wire import MOST_DEPTH, MOST_ITEMS, MOST_JSON_BYTES, MOST_RAW_BYTES, too_large

BYTES = "bytes"  # its one part is how many of the message's raw bytes come next
# The first part of these two is such a count too. For the rest, see `numeric`.
ARRAY = "array"
NUMBER = "number"
AGAIN = "again"  # a changeable value that came earlier in this message, by its place among those
YOURS = "yours"  # an object of the receiver's own
LENT = "lent"  # an object that stays with the sender
NAMED = "named"  # a module, a class or a function that the receiver has too
PICKLED = "pickled"  # only ever from the judge to the kernel
INSTANCE = "instance"  # of a class that the homework gives to both sides
MEMBER = "member"  # of such an enum
RECORD = "record"  # a named tuple
SUBCLASS = "subclass"  # the plain content of a subclass's instance, without its methods
VIEW = "view"  # of a NumPy array that has a twin
ERROR = "error"
ERROR_CLASS = "error class"

_LONGEST_JSON_INT = 10**100
_ALWAYS_SHORT = frozenset([type(None), bool, float])
_NUMBERS = frozenset([bool, float, int])
_TEXTS = frozenset([str])


class Sender(Protocol):
    """What differs between the judge and the kernel."""

    error_classes: ErrorClasses

    def is_given(self, cls: type) -> bool: ...
    def has_lent(self, value: Any) -> bool: ...
    def parts_of_other(self, value: Any) -> tuple[str, list[Any]]: ...


class Numbering(Protocol):
    def number_of(self, value: Any) -> int: ...
    def has(self, value: Any) -> bool: ...


class Encoder:
    """Encodes one message. With `plain`, an instance of a subclass crosses as its content."""

    def __init__(self, sender: Sender, twins: Numbering | None = None, plain: bool = False) -> None:
        self.raw: list[bytes] = []
        self.outermost: list[Any] = []  # the changeable values that lie in no other
        self.changeable: list[Any] = []  # all of them, which also keeps their ids from being reused
        self.tags: set[str] = set()  # those met so far, but for the ones with raw bytes
        self._sender = sender
        self._twins = twins
        self._plain = plain
        self._places: dict[int, int] = {}
        self._depth = 0
        self._is_inside_changeable = False
        self._is_inside_copy = False
        self._items = 0
        self._characters = 0
        self._raw_size = 0

    def encode(self, value: Any) -> Any:
        cls = type(value)
        if cls in _ALWAYS_SHORT or (cls is int and abs(value) < _LONGEST_JSON_INT):
            return value
        if cls is str:
            self._count(characters=len(value))
            return value
        if cls is tuple and self._depth < MOST_DEPTH:  # every message has several
            return self._node("tuple", value)
        if cls is bytes:
            return self._with_bytes(BYTES, None, value)
        if is_stand_in(value):
            return [YOURS, None, ticket_of(value).number]
        if id(value) in self._places:
            return [AGAIN, None, self._places[id(value)]]
        if self._depth < MOST_DEPTH and (node := self._as_copy(value, cls)):
            return node
        return self._node(*self._sender.parts_of_other(value))

    def _as_copy(self, value: Any, cls: type) -> list[Any] | None:
        if kind := kind_of(cls):
            return self._of_kind(value, kind)
        if issubclass(cls, BaseException):
            return self._node(ERROR, error_parts(value))
        if issubclass(cls, type) and issubclass(value, BaseException):
            return self._node(ERROR_CLASS, self._sender.error_classes.parts(value))

        is_record = issubclass(cls, tuple) and hasattr(cls, "_fields")
        if self._sender.is_given(cls):
            if issubclass(cls, enum.Enum):
                return self._node(MEMBER, [cls, value.name])
            if is_record:
                return self._node(RECORD, [cls, (), *value])
            if _keeps_all_in_its_dict(cls):
                return self._changeable(value, INSTANCE, [cls, *keys_and_values(vars(value))])
        may_be_plain = self._plain and not self._sender.has_lent(value)  # it cannot be both
        if not may_be_plain and not is_rebuilt(cls):
            return None
        if is_record:
            return self._node(RECORD, [cls.__name__, tuple(value._fields), *value])
        if kind := inherited_kind(cls):
            parts = _parts(value, kind)
            if parts is not None:
                return self._node(SUBCLASS, [cls.__name__, kind.tag, *parts])
        return None

    def _of_kind(self, value: Any, kind: Kind) -> list[Any] | None:
        if kind.tag == "numpy:ndarray" and not self._is_inside_copy:
            is_twins_view = value.base is not None and self._twins and self._twins.has(value.base)
            if is_twins_view and (place := view_parts(value)):
                return self._node(VIEW, place)
            if is_numeric_array(value):
                return self._numeric_array(value)
        if kind is SCALAR_KIND and (code := code_of(value.dtype)):
            return self._with_bytes(NUMBER, None, value.tobytes(), code)
        parts = _parts(value, kind)
        if parts is None:
            return None
        if kind.refill:
            return self._changeable(value, kind.tag, parts, kind.is_container)
        return self._node(kind.tag, parts, kind.is_container)

    def _numeric_array(self, array: Any) -> list[Any]:
        flags = array.flags
        order = "F" if flags.fnc else "C"  # which decides how a sum is rounded
        layout = (code_of(array.dtype), order, flags.writeable, *array.shape)
        return self._with_bytes(ARRAY, self._number_of(array), array.tobytes(order), *layout)

    def _with_bytes(self, tag: str, number: int | None, raw: bytes, *parts: Any) -> list[Any]:
        self._count(items=len(parts), raw_size=len(raw))
        self.raw.append(raw)
        return [tag, number, len(raw), *parts]

    def _changeable(
        self, value: Any, tag: str, parts: list[Any], is_container: bool = True
    ) -> list[Any]:
        if self._is_inside_copy and not is_container:
            return self._node(tag, parts, is_container)  # it was made for the crossing
        number = self._number_of(value)
        was_inside = self._is_inside_changeable
        self._is_inside_changeable = True
        node = self._node(tag, parts, is_container)
        self._is_inside_changeable = was_inside
        node[1] = number
        return node

    def _number_of(self, value: Any) -> int:
        """Note a changeable value as part of this message, and return its twin's number."""
        self._places[id(value)] = len(self.changeable)
        self.changeable.append(value)
        if not self._is_inside_changeable:
            self.outermost.append(value)
        return self._twins.number_of(value) if self._twins else 0

    def _node(self, tag: str, parts: Sequence[Any], is_container: bool = True) -> list[Any]:
        self.tags.add(tag)
        self._count(items=len(parts) + 1)
        if not parts:
            return [tag, None]
        # Numbers and texts make much the commonest long lists, and this is far quicker.
        classes = set(map(type, parts))
        if classes <= _NUMBERS and max(map(abs, parts)) < _LONGEST_JSON_INT:
            return [tag, None, *parts]
        if classes == _TEXTS:
            self._count(characters=sum(map(len, parts)))
            return [tag, None, *parts]
        was_inside = self._is_inside_copy
        self._is_inside_copy = was_inside or not is_container
        self._depth += 1
        node = [tag, None, *[self.encode(part) for part in parts]]
        self._depth -= 1
        self._is_inside_copy = was_inside
        return node

    def _count(self, items: int = 0, characters: int = 0, raw_size: int = 0) -> None:
        self._items += items
        self._characters += characters
        self._raw_size += raw_size
        is_too_long = self._items > MOST_ITEMS or self._characters > MOST_JSON_BYTES
        if is_too_long or self._raw_size > MOST_RAW_BYTES:
            raise too_large()


def is_rebuilt(cls: type) -> bool:
    """Whether `decoding` made this class, for a named tuple or a subclass of the other side's."""
    return cls.__module__.endswith("crossing.decoding")


def _parts(value: Any, kind: Kind) -> list[Any] | None:
    try:
        return list(kind.parts(value))
    except Exception:  # such as an array of a type that only its own library knows
        return None


def _keeps_all_in_its_dict(cls: type) -> bool:
    is_plain_python = not any("__new__" in vars(base) for base in cls.__mro__[:-1])
    return is_plain_python and not any(vars(base).get("__slots__") for base in cls.__mro__)


class NotData(Exception):
    """A value is, or holds, an object that cannot cross as a copy."""


class _OnlyData:
    def __init__(self, sender: Sender) -> None:
        self.error_classes = ErrorClasses()
        self.is_given = sender.is_given
        self.has_lent = sender.has_lent

    def parts_of_other(self, value: Any) -> tuple[str, list[Any]]:
        if isinstance(value, type) and (kind_of(value) or self.is_given(value)):
            return NAMED, [name_of(value)]
        raise NotData


class _ByIdentity(_OnlyData):
    def parts_of_other(self, value: Any) -> tuple[str, list[Any]]:
        return LENT, [id(value)]


def without_lending(sender: Sender) -> Encoder:
    """Return an encoder for telling whether a value has changed, which lends nothing."""
    return Encoder(_ByIdentity(sender))


def digest_of_data(sender: Sender, value: Any) -> str:
    """Return a hash that is the same for the same data on both sides. Raises `NotData`."""
    encoder = Encoder(_OnlyData(sender))
    text = json.dumps(encoder.encode(value))
    return digest([text.encode(), *encoder.raw])


def digest(pieces: Iterable[bytes]) -> str:
    hashed = hashlib.sha256()
    for piece in pieces:
        hashed.update(piece)
    return hashed.hexdigest()
