"""Python's own types, and the standard library's."""

from __future__ import annotations

import datetime
import inspect
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any
from zoneinfo import ZoneInfo

from .kind import Kind, checked


def keys_and_values(mapping: Mapping[Any, Any]) -> list[Any]:
    return list(chain.from_iterable(mapping.items()))


def as_dict(parts: list[Any]) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def refill_dict(old: Any, new: Any) -> None:
    # A loop may be going over it, which would not survive its being emptied.
    if list(old) != list(new):
        old.clear()
    for key, value in new.items():
        old[key] = value


def _refill_sequence(old: Any, new: Any) -> None:
    old[:] = new


def _refill_set(old: set[Any], new: set[Any]) -> None:
    if old != new:
        old.clear()
        old.update(new)


def _refill_deque(old: deque[Any], new: deque[Any]) -> None:
    if list(old) != list(new):
        old.clear()
        old.extend(new)


def _members(values: Any) -> list[Any]:
    """Sort texts, whose order in a set differs between two Pythons."""
    members = list(values)
    return sorted(members) if all(type(member) is str for member in members) else members


def _mapping(of: Any) -> Kind:
    return Kind(
        of,
        keys_and_values,
        lambda parts: of(as_dict(parts)),
        refill_dict,
        is_container=True,
        may_hold_itself=True,
    )


def _record(of: Callable[..., Any], *fields: str) -> Kind:
    """Return the kind of a type that is made from these attributes of its own, in this order."""
    assert isinstance(of, type)
    return Kind(
        of, lambda value: [getattr(value, name) for name in fields], lambda parts: of(*parts)
    )


def _written_out(of: type) -> Kind:
    return Kind(of, lambda value: [str(value)], lambda parts: of(checked(parts[0], str)))


def _signature_parts(signature: inspect.Signature) -> list[Any]:
    parameters = [
        (each.name, int(each.kind), each.default, each.annotation)
        for each in signature.parameters.values()
    ]
    return [signature.return_annotation, *parameters]


def _signature(parts: list[Any]) -> inspect.Signature:
    returns, *described = parts
    parameters = [
        inspect.Parameter(name, kind, default=default, annotation=annotation)
        for name, kind, default, annotation in described
    ]
    return inspect.Signature(parameters, return_annotation=returns)


_DATE = ("year", "month", "day")
_TIME = ("hour", "minute", "second", "microsecond", "tzinfo")
_EMPTY: dict[Any, Any] = {}

KINDS = [
    # The first three are for subclasses, and for an int that is too long for JSON.
    Kind(int, lambda value: [hex(value)], lambda parts: int(parts[0], 16)),
    Kind(float, lambda value: [float.__float__(value)], lambda parts: checked(parts[0], float)),
    Kind(str, lambda value: [str.__str__(value)], lambda parts: checked(parts[0], str)),
    _record(complex, "real", "imag"),
    Kind(type(...), lambda _: [], lambda _: ...),
    Kind(type(NotImplemented), lambda _: [], lambda _: NotImplemented),
    _record(range, "start", "stop", "step"),
    _record(slice, "start", "stop", "step"),
    Kind(tuple, list, tuple, is_container=True),
    Kind(list, list, list, _refill_sequence, is_container=True, may_hold_itself=True),
    Kind(set, _members, set, _refill_set, is_container=True),
    Kind(frozenset, _members, frozenset, is_container=True),
    Kind(
        bytearray,
        lambda value: [bytes(value)],
        lambda parts: bytearray(checked(parts[0], bytes)),
        _refill_sequence,
    ),
    _mapping(dict),
    _mapping(OrderedDict),
    _mapping(Counter),
    Kind(
        defaultdict,
        lambda value: [value.default_factory, *keys_and_values(value)],
        lambda parts: defaultdict(parts[0], as_dict(parts[1:])),
        refill_dict,
        is_container=True,
    ),
    Kind(
        deque,
        lambda value: [value.maxlen, *value],
        lambda parts: deque(parts[1:], parts[0]),
        _refill_deque,
        is_container=True,
    ),
    Kind(type(_EMPTY.keys()), list, lambda parts: dict.fromkeys(parts).keys(), is_container=True),
    Kind(
        type(_EMPTY.values()),
        list,
        lambda parts: dict(enumerate(parts)).values(),
        is_container=True,
    ),
    Kind(type(_EMPTY.items()), list, lambda parts: dict(parts).items(), is_container=True),
    Kind(
        SimpleNamespace,
        lambda value: keys_and_values(vars(value)),
        # NumPy would take an attribute such as __array_interface__ for an address in memory.
        lambda parts: SimpleNamespace(
            **{name: value for name, value in as_dict(parts).items() if not name.startswith("__")}
        ),
        lambda old, new: refill_dict(vars(old), vars(new)),
        is_container=True,
        may_hold_itself=True,
    ),
    Kind(
        Fraction,
        lambda value: [value.numerator, value.denominator],
        lambda parts: Fraction(checked(parts[0], int), checked(parts[1], int)),
    ),
    _written_out(Decimal),
    _written_out(type(Path())),
    _written_out(PurePosixPath),
    _written_out(ZoneInfo),
    _record(datetime.date, *_DATE),
    _record(datetime.time, *_TIME),
    _record(datetime.datetime, *_DATE, *_TIME),
    _record(datetime.timedelta, "days", "seconds", "microseconds"),
    Kind(
        datetime.timezone,
        lambda zone: [zone.utcoffset(None)],
        lambda parts: datetime.timezone(parts[0]),
    ),
    Kind(inspect.Signature, _signature_parts, _signature),
]
