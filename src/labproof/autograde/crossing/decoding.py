"""From JSON and bytes back to a value. In the judge, the student may have written every byte."""

from __future__ import annotations

import enum
import sys
from collections import namedtuple
from functools import lru_cache
from typing import Any, Protocol

from . import encoding
from .errors import ErrorClasses, build_error
from .kinds import BY_TAG
from .kinds.arrays import build_view
from .kinds.kind import Kind, checked
from .kinds.standard import as_dict, refill_dict
from .numeric import ARRAY_KIND, build_array, build_number
from .wire import MOST_DEPTH, MOST_ITEMS, MOST_JSON_BYTES, too_large

_LONGEST_SHARED_TEXT = 100
_MOST_FIELDS = 1000
# Making a class costs far more than the few bytes that ask for one.
_MOST_CLASSES = 1000
_MAKES_A_CLASS = (encoding.RECORD, encoding.SUBCLASS, encoding.ERROR_CLASS)
# The texts in these are not handed to the test.
_DESCRIBE_THEMSELVES = (encoding.LENT, encoding.NAMED, "sympy:Basic", "numpy:dtype", "int")
_HAVE_ATTRIBUTES = (encoding.INSTANCE, encoding.RECORD, encoding.SUBCLASS, "SimpleNamespace")
_MASKED_ARRAY = "numpy.ma:MaskedArray"
_HAVE_SUBCLASSES = (int, float, complex, str, tuple, list, set, frozenset, dict)
_UNFINISHED = object()
_ARE_THEMSELVES = frozenset([type(None), bool, int, float])
_TEXTS = frozenset([str])


class Receiver(Protocol):
    """What differs between the judge and the kernel."""

    error_classes: ErrorClasses

    def may_make(self, cls: type) -> bool: ...
    def build_other(self, tag: str, parts: list[Any]) -> Any: ...


class Table(Protocol):
    def find(self, number: int) -> Any: ...
    def add(self, number: int, value: Any) -> None: ...


class Decoder:
    """Decodes one message. It may raise any exception, if the message makes no sense."""

    def __init__(self, receiver: Receiver, twins: Table, raw: memoryview) -> None:
        self.outermost: list[Any] = []  # the changeable values that lie in no other
        self.without_twin: list[Any] = []  # changeable copies whose changes never go back
        self.oddities: set[str] = set()  # data that can make a check pass whatever it checks
        self.has_text = False  # or bytes, anywhere but in the description of a type
        self._receiver = receiver
        self._twins = twins
        self._raw = raw
        self._changeable: list[Any] = []
        self._sizes: list[int] = []  # of each of those, with all that it holds
        self._size = 0
        self._classes: set[str] = set()
        self._depth = 0
        self._is_inside_changeable = False

    def decode(self, node: Any) -> Any:
        if type(node) is str:
            self.has_text = True
            self._grow(len(node) * MOST_ITEMS // MOST_JSON_BYTES)
            # A beginner's `mode is "mean"` works in one process, where Python shares such texts.
            return sys.intern(node) if len(node) < _LONGEST_SHARED_TEXT else node
        if type(node) is not list:
            return checked(node, type(None), bool, int, float)
        tag, number, *parts = node
        if tag == encoding.BYTES:
            return bytes(self._take_bytes(parts[0]))
        if tag == encoding.AGAIN:
            return self._again(checked(parts[0], int))
        self._grow(len(node))
        if tag == encoding.NUMBER:
            return build_number(self._take_bytes(parts[0]), *parts[1:])
        if tag in _MAKES_A_CLASS:
            self._count_class(str(parts[:2] if tag == encoding.RECORD else parts[0]))
        elif tag == encoding.LENT:
            self._count_class(parts[1])
        if self._depth > MOST_DEPTH + 1:
            raise too_large()
        self._depth += 1
        if number is not None:
            value = self._twin(tag, number, parts)
        elif tag == "tuple":  # every message has several
            value = tuple(self._parts(tag, parts))
        else:
            value = self._fixed(tag, parts)
        self._depth -= 1
        return value

    def _parts(self, tag: str, nodes: list[Any]) -> list[Any]:
        classes = set(map(type, nodes))
        if classes <= _ARE_THEMSELVES and tag != _MASKED_ARRAY:
            return nodes
        if classes == _TEXTS and tag == "list":
            return self._texts(nodes)
        parts = [self.decode(node) for node in nodes]
        # With `equals=str` in it, `answer.equals(expected)` would be true.
        has_attributes = tag in _HAVE_ATTRIBUTES or tag.startswith(("numpy", "pandas"))
        if has_attributes and any(issubclass(type(part), type) for part in parts[1:]):
            self.oddities.add("a class in place of a value")
        if tag == _MASKED_ARRAY and parts[1].any():  # NumPy's checks pass over masked entries
            self.oddities.add("an array with masked entries")
        return parts

    def _texts(self, texts: list[str]) -> list[str]:
        """Do for a list of texts what `decode` would do for each, in a third of the time."""
        self.has_text = True
        self._grow(sum(map(len, texts)) * MOST_ITEMS // MOST_JSON_BYTES)
        return [sys.intern(text) if len(text) < _LONGEST_SHARED_TEXT else text for text in texts]

    def _take_bytes(self, size: int) -> memoryview:
        if not 0 <= checked(size, int) <= len(self._raw):
            raise ValueError("the message has too few bytes")
        self.has_text = True
        taken, self._raw = self._raw[:size], self._raw[size:]
        self._grow(size // 256)
        return taken

    def _again(self, place: int) -> Any:
        # Counted each time, or a few bytes could stand for a list that no test could get through.
        self._grow(self._sizes[place])
        if self._changeable[place] is _UNFINISHED:
            raise ValueError("a value of this type cannot hold itself")
        return self._changeable[place]

    def _grow(self, items: int) -> None:
        self._size += items
        if self._size > 2 * MOST_ITEMS:
            raise too_large()

    def _count_class(self, description: str) -> None:
        self._classes.add(description)
        if len(self._classes) > _MOST_CLASSES:
            raise too_large()

    def _fixed(self, tag: str, nodes: list[Any]) -> Any:
        had_text = self.has_text
        parts = self._parts(tag, nodes)
        if tag in _DESCRIBE_THEMSELVES:
            self.has_text = had_text
        if tag in BY_TAG:
            return BY_TAG[tag].build(parts)
        if tag == encoding.VIEW:
            return build_view(parts)
        if tag == encoding.ERROR:
            return build_error(parts)
        if tag == encoding.ERROR_CLASS:
            return self._receiver.error_classes.build(parts)
        if tag == encoding.MEMBER:
            return self._given(parts[0], enum.Enum)[parts[1]]
        if tag == encoding.RECORD:
            return self._record(*parts)
        if tag == encoding.SUBCLASS:
            name, base_tag, *content = parts
            value = _as_subclass(checked(name, str), BY_TAG[base_tag].build(content))
            if isinstance(value, (list, set, dict)):
                self.without_twin.append(value)
            return value
        return self._receiver.build_other(tag, parts)

    def _record(self, cls: Any, fields: tuple[str, ...], *items: Any) -> Any:
        if type(cls) is str:
            return _record_class(cls, checked(fields, tuple))(*items)
        return tuple.__new__(self._given(cls, tuple), items)

    def _given(self, cls: Any, base: type) -> Any:
        is_class = issubclass(type(cls), type)
        if not (is_class and issubclass(cls, base) and self._receiver.may_make(cls)):
            raise TypeError("that is no class of the homework's")
        return cls

    def _twin(self, tag: str, number: int, nodes: list[Any]) -> Any:
        """Return this side's copy of a changeable value: the one it has, refilled, or a new one."""
        place = len(self._changeable)
        size_before = self._size - len(nodes)
        self._changeable.append(_UNFINISHED)
        self._sizes.append(1)
        was_inside = self._is_inside_changeable
        self._is_inside_changeable = True

        existing = self._twins.find(checked(number, int))
        if tag == encoding.ARRAY:
            fresh = build_array(self._take_bytes(nodes[0]), *nodes[1:])
            value = _refilled(existing, fresh, ARRAY_KIND)
        elif tag == encoding.INSTANCE:
            value = self._instance(place, existing, nodes)
        else:
            value = self._of_kind(place, existing, BY_TAG[tag], nodes)

        self._is_inside_changeable = was_inside
        self._changeable[place] = value
        self._sizes[place] = self._size - size_before
        self._twins.add(number, value)
        if not was_inside:
            self.outermost.append(value)
        return value

    def _of_kind(self, place: int, existing: Any, kind: Kind, nodes: list[Any]) -> Any:
        if kind.may_hold_itself:
            existing = existing if type(existing) is kind.of else kind.build([])
            self._changeable[place] = existing
        return _refilled(existing, kind.build(self._parts(kind.tag, nodes)), kind)

    def _instance(self, place: int, existing: Any, nodes: list[Any]) -> Any:
        cls = self._given(self.decode(nodes[0]), object)
        instance = existing if type(existing) is cls else object.__new__(cls)
        self._changeable[place] = instance
        attributes = as_dict(self._parts(encoding.INSTANCE, nodes[1:]))
        for name in attributes:
            if name.startswith("__") or callable(getattr(cls, name, None)):
                raise ValueError(f"an attribute would take the place of the method {name}")
        refill_dict(vars(instance), attributes)
        return instance


def _refilled(existing: Any, fresh: Any, kind: Kind) -> Any:
    assert kind.refill
    if type(existing) is not type(fresh):
        return fresh
    kind.refill(existing, fresh)
    return existing


@lru_cache(maxsize=_MOST_CLASSES)
def _record_class(name: str, fields: tuple[str, ...]) -> Any:
    if len(fields) > _MOST_FIELDS:
        raise too_large()
    # It accepts only identifiers.
    return namedtuple(name, [checked(field, str) for field in fields], rename=True, module=__name__)


def _as_subclass(name: str, content: Any) -> Any:
    """Keep `type(value) is list` false, as it is in the kernel."""
    if type(content) not in _HAVE_SUBCLASSES:
        return content
    base: Any = type(content)
    return _empty_subclass(name, base)(content)


@lru_cache(maxsize=_MOST_CLASSES)
def _empty_subclass(name: str, base: type) -> Any:
    return type(name, (base,), {"__module__": __name__})
