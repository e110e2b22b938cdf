"""Keeping both copies of a changeable value alike, so that a change in place shows on both sides.

A list, an array or the like crosses with a number, and the copies with one number are twins. Before
each message, the twins that crossed lately are compared with how they were, and those that changed
go along. Older ones are forgotten, or each call would cost more than the last.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

from .encoding import Sender
from .snapshots import Snapshot, snapshot_of

_ALWAYS_WATCHED_MESSAGES = 4  # enough for `answer.weights[0] = 1` and then `answer.predict(x)`
_MOST_OLDER_VALUES = 12
_MOST_OLDER_BYTES = 100_000


class Twins:
    def __init__(self, sender: Sender, first_number: int) -> None:
        self._sender = sender
        self._new_numbers = itertools.count(first_number, 2)  # one side's are odd
        self._by_number: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}  # by id
        # By id, and the oldest first: what crossed in each of the last messages, and before those.
        self._recent: list[dict[int, Snapshot]] = []
        self._older: dict[int, Snapshot] = {}

    def number_of(self, value: Any) -> int:
        number = self._numbers.get(id(value))
        if number is None:
            number = next(self._new_numbers)
            self.add(number, value)
        return number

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
        return tuple([each.value for each in self._watched() if each.differs()])

    def note_message(self, crossed: Iterable[Any]) -> None:
        """Watch the outermost changeable values of a message, and forget the oldest."""
        latest = {id(value): snapshot_of(value, self._sender) for value in crossed}
        for earlier in (self._older, *self._recent):
            for key in latest.keys() & earlier.keys():
                del earlier[key]
        self._recent.append(latest)
        if len(self._recent) > _ALWAYS_WATCHED_MESSAGES and (aged := self._recent.pop(0)):
            self._keep_some_of(self._older | aged)

    def forget_all(self) -> None:
        self._recent = []
        self._older = {}
        self._forget_unwatched()

    def _watched(self) -> list[Snapshot]:
        watched = list(self._older.values())
        for message in self._recent:
            watched += message.values()
        return watched

    def _keep_some_of(self, older: dict[int, Snapshot]) -> None:
        small = [(key, each) for key, each in older.items() if each.size <= _MOST_OLDER_BYTES]
        kept = small[-_MOST_OLDER_VALUES:]
        while sum([each.size for _, each in kept]) > _MOST_OLDER_BYTES:
            del kept[0]
        self._older = dict(kept)
        if len(kept) < len(older):
            self._forget_unwatched()

    def _forget_unwatched(self) -> None:
        alive = set().union(*[each.member_ids for each in self._watched()])
        for key in self._numbers.keys() - alive:
            self._by_number.pop(self._numbers.pop(key), None)
