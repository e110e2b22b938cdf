"""Keeping both copies of a changeable value alike, so that a change in place shows on both sides.

A list, an array or the like crosses with a number, and the copies with one number are twins. Before
each message, the twins that crossed lately are compared with how they were, and those that changed
go along. Older ones are forgotten, or each call would cost more than the last.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .encoding import Sender, digest, without_lending

_ALWAYS_WATCHED_MESSAGES = 4  # enough for `answer.weights[0] = 1` and then `answer.predict(x)`
_MOST_OLDER_VALUES = 12
_MOST_OLDER_BYTES = 100_000


@dataclass(frozen=True)
class _Watched:
    value: Any
    members: list[Any]  # itself, and the changeable values in it
    fingerprint: str
    size: int
    message: int  # the last one that it crossed in


class Twins:
    def __init__(self, sender: Sender, first_number: int) -> None:
        self._sender = sender
        self._new_numbers = itertools.count(first_number, 2)  # one side's are odd
        self._by_number: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}  # by id
        self._watched: dict[int, _Watched] = {}  # by id, and the oldest first
        self._message = 0

    def number_of(self, value: Any) -> int:
        if id(value) not in self._numbers:
            self.add(next(self._new_numbers), value)
        return self._numbers[id(value)]

    def has(self, value: Any) -> bool:
        return id(value) in self._numbers

    def find(self, number: int) -> Any:
        return self._by_number.get(number)

    def add(self, number: int, value: Any) -> None:
        if number in self._by_number:
            self._numbers.pop(id(self._by_number[number]), None)
        self._by_number[number] = value
        self._numbers[id(value)] = number

    def changed(self) -> tuple[Any, ...]:
        return tuple(
            watched.value
            for watched in list(self._watched.values())
            if self._look_at(watched.value).fingerprint != watched.fingerprint
        )

    def note_message(self, crossed: Iterable[Any]) -> None:
        """Watch the outermost changeable values of a message, and forget the oldest."""
        self._message += 1
        for value in crossed:
            self._watched.pop(id(value), None)
            self._watched[id(value)] = self._look_at(value)

        older = [
            watched
            for watched in self._watched.values()
            if watched.message <= self._message - _ALWAYS_WATCHED_MESSAGES
        ]
        kept = [each for each in older if each.size <= _MOST_OLDER_BYTES][-_MOST_OLDER_VALUES:]
        while sum(each.size for each in kept) > _MOST_OLDER_BYTES:
            del kept[0]
        if len(kept) < len(older):
            self._forget({id(each.value) for each in older} - {id(each.value) for each in kept})

    def forget_all(self) -> None:
        self._forget(set(self._watched))

    def _forget(self, ids: set[int]) -> None:
        self._watched = {key: each for key, each in self._watched.items() if key not in ids}
        alive = {id(member) for watched in self._watched.values() for member in watched.members}
        self._numbers = {key: number for key, number in self._numbers.items() if key in alive}
        self._by_number = {number: self._by_number[number] for number in self._numbers.values()}

    def _look_at(self, value: Any) -> _Watched:
        encoder = without_lending(self._sender)
        pieces = [json.dumps(encoder.encode(value)).encode(), *encoder.raw]
        size = sum(map(len, pieces))
        return _Watched(value, encoder.changeable, digest(pieces), size, self._message)
