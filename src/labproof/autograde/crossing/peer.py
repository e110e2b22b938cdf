"""One end of the conversation between the judge and the kernel.

The two take turns. While one waits for an answer, the other may ask in its turn, as when a
student's function calls one that the test gave it.
"""

from __future__ import annotations

import copy
import inspect
import itertools
import socket
import threading
import types
import weakref
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from . import encoding, wire
from .decoding import Decoder
from .encoding import Encoder
from .errors import TRACEBACK, ErrorClasses
from .names import already_loaded, module_of, name_of
from .stand_ins import SPECIAL_METHODS, StandIn, describe, make_stand_in, ticket_of
from .twins import Twins
from .wire import Hangup, Uncrossable

ASK = "ask"  # with an operation and its arguments
VALUE = "value"
RAISED = "raised"  # with an exception, and its traceback as text
REFUSED = "refused"  # with the text of an `Uncrossable`


class Message(NamedTuple):
    verb: str
    content: Any
    plain: bool  # whether the answer should hold plain data, where it can
    notes: tuple[Any, ...]  # what else has happened on the sender's side
    has_text: bool
    without_twin: list[Any]
    oddities: set[str]


class Peer(ABC):
    def __init__(self, first_number: int) -> None:
        self.connection: socket.socket | None = None
        self.error_classes = ErrorClasses()
        self.twins = Twins(self, first_number)
        self.given: set[str] = set()  # the names of the classes and modules that both sides have
        self.lent_count = 0  # how often an object has come that stays on the other side
        self._lent: dict[int, Any] = {}
        self._lent_numbers: dict[int, int] = {}  # by id
        self._new_numbers = itertools.count()
        self._stand_ins: weakref.WeakValueDictionary[int, StandIn] = weakref.WeakValueDictionary()
        self._released: list[int] = []
        self._turn = threading.RLock()

    @abstractmethod
    def perform(self, operation: str, arguments: tuple[Any, ...]) -> Any:
        """Do what the other side asks."""

    @abstractmethod
    def parts_of_other(self, value: Any) -> tuple[str, list[Any]]:
        """Return the tag and the parts for a value that cannot cross as a copy."""

    @abstractmethod
    def take_notes(self) -> tuple[Any, ...]:
        """Return what has happened on this side that the other must learn."""

    @abstractmethod
    def act_on(self, message: Message) -> None:
        """Take in the other side's notes."""

    def traceback_of(self, error: BaseException) -> str:
        return ""

    def ask(self, operation: str, *arguments: Any, plain: bool = False) -> Any:
        with self._turn:
            self._send(ASK, (operation, arguments), ask_for_plain=plain)
            message = self._answer_until_answered()
        self.act_on(message)
        if message.verb == VALUE:
            return message.content
        if message.verb == REFUSED:
            raise Uncrossable(message.content)
        error, traceback = message.content
        vars(error)[TRACEBACK] = traceback
        raise error

    def answer_until_hangup(self) -> None:
        try:
            self._answer_until_answered()
        except Hangup:
            return

    def operate(self, stand_in: StandIn, operation: str, *arguments: Any) -> Any:
        return self.ask(operation, stand_in, *arguments)

    def release(self, number: int) -> None:
        self._released.append(number)

    def apparent_class(self, stand_in: StandIn) -> type:
        """Return this side's nearest class to that of the object, for `isinstance` to go by."""
        for name in ticket_of(stand_in).description.lineage[:-1]:
            known = _TYPES_WITHOUT_A_NAME.get(name) or already_loaded(name)
            if issubclass(type(known), type):
                return known
        return type(stand_in)

    def is_given(self, cls: type) -> bool:
        name = name_of(cls)
        return name in self.given or (f"{module_of(name)}:" in self.given and "<" not in name)

    def may_make(self, cls: type) -> bool:
        """Whether the other side may have an instance of this class made here."""
        return self.is_given(cls)

    def lend(self, value: Any) -> tuple[str, list[Any]]:
        if id(value) not in self._lent_numbers:
            number = self._lent_numbers[id(value)] = next(self._new_numbers)
            self._lent[number] = value
        cls: Any = type(value)
        return encoding.LENT, [self._lent_numbers[id(value)], describe(cls)]

    def has_lent(self, value: Any) -> bool:
        return id(value) in self._lent_numbers

    def build_other(self, tag: str, parts: list[Any]) -> Any:
        if tag == encoding.YOURS:
            return self._lent[parts[0]]
        if tag != encoding.LENT:
            raise ValueError(f"there is no such thing as {tag!r:.40}")
        number, described = parts
        self.lent_count += 1
        stand_in = self._stand_ins.get(number)
        if stand_in is None:
            stand_in = self._stand_ins[number] = make_stand_in(self, number, described)
        return stand_in

    def _answer_until_answered(self) -> Message:
        while True:
            verb, plain, released, node, raw = self._receive()
            try:
                message = self._decoded(verb, plain, released, node, raw)
            except Uncrossable as refusal:
                if verb != ASK:
                    raise
                self._send_alone(REFUSED, str(refusal))
                continue
            if verb != ASK:
                return message
            self._answer(message)

    def _answer(self, question: Message) -> None:
        try:
            try:
                self.act_on(question)
                value = self.perform(*question.content)
            except (Hangup, Uncrossable, KeyboardInterrupt):
                raise
            except BaseException as error:
                self._send(RAISED, (error, self.traceback_of(error)), as_plain=True)
            else:
                self._send(VALUE, value, as_plain=question.plain)
        except Uncrossable as refusal:
            self._send_alone(REFUSED, str(refusal))

    def _send(
        self, verb: str, content: Any, as_plain: bool = False, ask_for_plain: bool = False
    ) -> None:
        encoder = Encoder(self, self.twins, as_plain)
        try:
            notes = self.take_notes()
            node = [encoder.encode(part) for part in (notes, self.twins.changed(), content)]
        except Exception as error:
            self.twins.forget_all()
            raise Uncrossable(f"needs a value that could not be sent ({error!r:.200})") from error
        except Uncrossable:
            self.twins.forget_all()
            raise
        released, self._released = self._released, []
        released = [number for number in released if number not in self._stand_ins]
        self.twins.note_message(encoder.outermost)
        wire.send(self._open_connection(), [verb, ask_for_plain, released, node], encoder.raw)

    def _send_alone(self, verb: str, text: str) -> None:
        nothing = Encoder(self).encode(())
        wire.send(self._open_connection(), [verb, False, [], [nothing, nothing, text]], [])

    def _receive(self) -> tuple[Any, Any, Any, Any, memoryview]:
        try:
            message, raw = wire.receive(self._open_connection())
        except BaseException:
            self.connection = None  # the next message might be the answer to this question
            raise
        if type(message) is not list or len(message) != 4:
            raise Hangup
        verb, plain, released, node = message
        return verb, plain, released, node, raw

    def _decoded(self, verb: Any, plain: Any, released: Any, node: Any, raw: memoryview) -> Message:
        decoder = Decoder(self, self.twins, raw)
        try:
            notes = tuple(decoder.decode(node[0]))
            decoder.decode(node[1])  # which refills the twins that have changed
            content = decoder.decode(node[2])
            _check_form(verb, content)
            self.twins.note_message(decoder.outermost)
            for number in released:
                if number in self._lent:
                    del self._lent_numbers[id(self._lent.pop(number))]
        except Exception as error:
            raise Uncrossable(f"got a value that could not be rebuilt ({error!r:.200})") from error
        return Message(
            verb,
            content,
            bool(plain),
            notes,
            decoder.has_text,
            decoder.without_twin,
            decoder.oddities,
        )

    def _open_connection(self) -> socket.socket:
        if self.connection is None:
            raise Hangup
        return self.connection


def _check_form(verb: str, content: Any) -> None:
    if verb == ASK:
        is_right = list(map(type, content)) == [str, tuple]
    elif verb == RAISED:
        is_right = issubclass(type(content[0]), BaseException) and type(content[1]) is str
    else:
        is_right = verb == VALUE or (verb == REFUSED and type(content) is str)
    if not is_right:
        raise ValueError("the message has no known form")


def operate_on(target: Any, operation: str, arguments: tuple[Any, ...]) -> Any:
    """Do to an object what was done to its stand-in."""
    if operation == "__call__":
        positional, options = arguments
        return target(*positional, **dict(options))
    if operation == "getattr" and arguments[0] == "__signature__" and callable(target):
        return inspect.signature(target)
    if operation in _FUNCTIONS:
        return _FUNCTIONS[operation](target, *arguments)
    if operation in SPECIAL_METHODS:
        method = next(
            vars(cls)[operation] for cls in type(target).__mro__ if operation in vars(cls)
        )
        if hasattr(method, "__get__"):
            method = method.__get__(target, type(target))
        return method(*arguments)
    raise ValueError(f"there is no operation {operation!r:.40}")


_FUNCTIONS: dict[str, Any] = {
    "getattr": getattr,
    "setattr": setattr,
    "delattr": delattr,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "__hash__": hash,
}
# Such as the classes of functions and generators, which are not in the module that they name.
_TYPES_WITHOUT_A_NAME = {name_of(cls): cls for cls in vars(types).values() if isinstance(cls, type)}
