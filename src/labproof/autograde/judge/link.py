"""The judge's end of the conversation, and the rules for what may go to the kernel.

No value of a test's goes there but as an argument of a call. That alone would not do: an answer
could return an object of its own where the test expects an array, and `answer.allclose(expected)`
would be a call. So a value goes to an object of the kernel's only at those places in the test at
which one went to an object of the solution's, in the trial.
"""

import ast
import functools
import inspect
import io
import operator
import pickle
import re
import sys
import types
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from labproof.autograde.crossing import encoding
from labproof.autograde.crossing.encoding import is_rebuilt
from labproof.autograde.crossing.kernel_side import is_data_type
from labproof.autograde.crossing.kinds import kind_of
from labproof.autograde.crossing.kinds.kind import checked
from labproof.autograde.crossing.names import MAIN, already_loaded, name_of
from labproof.autograde.crossing.peer import Message, Peer, operate_on
from labproof.autograde.crossing.stand_ins import StandIn, is_stand_in, ticket_of
from labproof.autograde.crossing.wire import Hangup, Uncrossable
from labproof.autograde.judge.code import InstructorsCode

_EQUALITY = ("__eq__", "__ne__")
_ORDER = ("__lt__", "__le__", "__gt__", "__ge__")
# What these take says which part of the object is wanted, and not what it should be.
_CARRY_NO_ANSWER = ("getattr", "delattr", "__getitem__", "__format__", "__round__")
_ALWAYS_LENT = (
    types.FunctionType,
    types.MethodType,
    types.BuiltinMethodType,
    functools.partial,
    Iterator,
    io.IOBase,
)
# Each of these leads to the tests' text or variables.
_NEVER_SENT = (types.FrameType, types.CodeType, types.TracebackType, types.CellType)
_MISSING_NAME = re.compile(r"name '(?P<name>\w+)' is not defined")
_FUNCTION = name_of(types.FunctionType)
_OPEN_NAMES = ("__name__", "__qualname__", "__signature__")


@dataclass
class Exchange:
    """The state of the conversation during one test."""

    is_trial: bool = False
    sends_at: set[str] = field(default_factory=set)
    objects_at: set[str] = field(default_factory=set)
    keeps_objects: bool = False
    has_copied_objects: bool = False
    refusal: str = ""
    doubt: str = ""
    remark: str = ""
    was_cut_off: bool = False
    calls: int = 0
    missing_names: set[str] = field(default_factory=set)  # that the student's code looked for
    # The kernel's functions, by variable. Fetching one for each call would double the messages.
    functions: dict[str, StandIn] = field(default_factory=dict)
    # Copies of a subclass's list, set or dict, each with the length that it came with.
    without_twin: deque[tuple[Any, int]] = field(default_factory=lambda: deque(maxlen=100))

    def final_doubt(self) -> str:
        for value, length in self.without_twin:
            if len(value) != length:
                return (
                    f"changes the answer's {type(value).__name__:.60}, of which it has only a copy"
                )
        return self.doubt


class Link(Peer):
    def __init__(self, code: InstructorsCode) -> None:
        super().__init__(first_number=1)
        self.exchange = Exchange()
        self.notes: list[tuple[Any, ...]] = []  # for the kernel, to go with the next message
        self.more_notes: Callable[[], list[tuple[Any, ...]]] = list
        self.turns = 0  # how often code may have run in the kernel
        self.texts_received = 0  # messages that held text or bytes
        self.private: list[object] = []  # never to be sent
        self._code = code
        self._given_as_sent: set[str] = set()
        self._warnings_shown: dict[Any, Any] = {}

    def refuse(self, reason: str) -> Uncrossable:
        """Return the error to raise. The reason stands even if the test swallows that."""
        self.exchange.refusal = self.exchange.refusal or reason
        return Uncrossable(reason)

    def ask(self, operation: str, *arguments: Any, plain: bool = False) -> Any:
        self.exchange.calls += 1
        if operation != "fetch":
            self.turns += 1
        try:
            return super().ask(operation, *arguments, plain=plain)
        except Uncrossable as refusal:
            self.exchange.functions.clear()  # the kernel's notes are lost
            raise self.refuse(str(refusal)[:300]) from None
        except Hangup:
            self.exchange.was_cut_off = True
            raise
        except Exception as error:
            if type(error) is NameError and (missing := _MISSING_NAME.match(str(error)[:200])):
                self.exchange.missing_names.add(missing["name"])
            if self.connection is None:  # such as by an alarm that the test set
                self.refuse("stopped waiting for the student's code")
            raise

    def ask_at(self, place: str, operation: str, *arguments: Any) -> Any:
        """Ask for plain data, unless the solution gave an object at this place."""
        exchange = self.exchange
        if not exchange.is_trial:
            return self.ask(operation, *arguments, plain=place not in exchange.objects_at)
        lent_before = self.lent_count
        try:
            return self.ask(operation, *arguments)
        finally:
            if self.lent_count > lent_before:
                exchange.objects_at.add(place)

    def fetch(self, name: str) -> tuple[bool, Any]:
        """Return whether the kernel has such a variable, and its value."""
        functions = self.exchange.functions
        if name in functions and not self.notes:  # a note may change any variable
            return True, functions[name]
        functions.pop(name, None)
        is_defined, value = self.ask_at(f"variable {name}", "fetch", name)
        if is_stand_in(value) and ticket_of(value).description.lineage[:1] == (_FUNCTION,):
            functions[name] = value
        return is_defined, value

    def operate(self, stand_in: StandIn, operation: str, *arguments: Any) -> Any:
        expression = self._code.running_expression()
        place = f"{operation} in {expression}"
        called = _called_name(expression) if operation == "__call__" else ""
        if operation in _EQUALITY or operation in _ORDER:
            return self._compare(stand_in, operation, arguments[0], place)
        is_called_by_name = called in ticket_of(stand_in).variables
        is_free = is_called_by_name or not _carries_a_value(operation, arguments)
        if is_free or self._may_send_at(place):
            return self.ask_at(place, operation, stand_in, *arguments)
        if operation == "__instancecheck__":
            return False
        if operation == "__contains__" and hasattr(type(stand_in), "__iter__"):
            return any(item == arguments[0] for item in stand_in)  # type: ignore[attr-defined]
        raise self._unexpected_object(stand_in)

    def _may_send_at(self, place: str) -> bool:
        if self.exchange.is_trial:
            self.exchange.sends_at.add(place)
        return place in self.exchange.sends_at

    def _compare(self, stand_in: StandIn, operation: str, other: Any, place: str) -> Any:
        """The kernel compares two objects of its own. It never gets a value to compare with."""
        may_send = is_stand_in(other) and self._may_send_at(place)
        if operation in _EQUALITY and not is_stand_in(other) and self._has_shared_name(other):
            is_same = self.ask("name", stand_in, plain=True) == name_of(other)
            return is_same if operation == "__eq__" else not is_same
        if other is None or (operation in _EQUALITY and _equals_only_its_like(stand_in, other)):
            return NotImplemented  # so Python goes by identity
        if may_send and not self._equals_anything(stand_in):
            return self.ask_at(place, operation, stand_in, other)

        content = self.ask("content", stand_in, plain=True)
        if not is_stand_in(content):  # it is of a subclass of a plain type
            return getattr(operator, operation)(content, other)
        if operation in _ORDER:
            raise self._unexpected_object(stand_in)
        if not self._equals_anything(stand_in):
            name = ticket_of(stand_in).description.name
            self.exchange.doubt = f"cannot compare the answer's {name:.60} with its own value"
        return NotImplemented

    def _equals_anything(self, stand_in: StandIn) -> bool:
        if self.ask("equals anything", stand_in) is not True:
            return False
        name = ticket_of(stand_in).description.name
        self.exchange.remark = f"gives nothing for {name:.60}, which says it equals anything"
        return True

    def _unexpected_object(self, stand_in: StandIn) -> BaseException:
        name = ticket_of(stand_in).description.name
        if self._equals_anything(stand_in):
            return AssertionError(f"{name} says it equals anything, which is no answer.")
        return self.refuse(
            f"would have to let the answer's {name:.60} check itself, which the solution's "
            "values never do there"
        )

    def type_of(self, value: Any) -> Any:
        if not is_stand_in(value):
            return type(value)
        known = self.apparent_class(value)
        is_exact = name_of(known) == ticket_of(value).description.lineage[0]
        return known if is_exact else self.ask("apply", "builtins:type", value)

    def perform(self, operation: str, arguments: tuple[Any, ...]) -> Any:
        """The kernel may use what a test has lent it, and reach nothing else through that."""
        target, *rest = arguments
        if not self.has_lent(target):
            raise TypeError("That object was not given to this code.")
        if operation in ("getattr", "setattr", "delattr"):
            name = checked(rest[0], str)
            # A class of the test's own has no inner workings that lead anywhere else.
            private = "__" if type(target).__module__ == MAIN else "_"
            if name.startswith(private) and not (operation == "getattr" and name in _OPEN_NAMES):
                raise AttributeError(f"A sealed test does not show {name!r}.")
        result = operate_on(target, operation, tuple(rest))
        return _without_defaults(result) if type(result) is inspect.Signature else result

    def parts_of_other(self, value: Any) -> tuple[str, list[Any]]:
        if isinstance(value, _NEVER_SENT) or any(value is each for each in self.private):
            raise Uncrossable("would have to show its own code or variables to the student's code")
        if self._has_shared_name(value):
            return encoding.NAMED, [name_of(value)]
        cls = type(value)
        # A text's `format` can read any attribute of anything, and so all that the judge has.
        is_texts_method = cls is types.BuiltinMethodType and isinstance(value.__self__, str)
        is_too_deep = kind_of(cls) is not None or is_rebuilt(cls)
        if is_texts_method or (is_too_deep and cls not in (list, tuple, dict)):
            raise Uncrossable(f"cannot give the student's code this {cls.__name__:.60}")
        stays = (
            isinstance(value, (*_ALWAYS_LENT, type))
            or cls.__module__ in (MAIN, "unittest.mock")
            or is_too_deep
        )
        if not stays and not self.exchange.keeps_objects:
            # A library's object is of most use to the student's code as the real thing.
            with suppress(Exception):
                pickled = pickle.dumps(value)
                self.exchange.has_copied_objects = True
                return encoding.PICKLED, [pickled]
        return self.lend(value)

    def _has_shared_name(self, value: Any) -> bool:
        """Whether it is a module, a class or a function that the kernel has under the same name."""
        name = name_of(value)
        is_shared = not name.startswith(f"{MAIN}:") or name in self.given
        return is_shared and value is not None and already_loaded(name) is value

    def build_other(self, tag: str, parts: list[Any]) -> Any:
        if tag != encoding.NAMED:
            return super().build_other(tag, parts)
        cls = already_loaded(parts[0])
        if not issubclass(type(cls), type) or not (is_data_type(cls) or self.is_given(cls)):
            raise TypeError(f"the judge has no class {parts[0]:.60}")
        return cls

    def take_notes(self) -> tuple[Any, ...]:
        notes, self.notes = self.notes, []
        if self.given != self._given_as_sent:
            self._given_as_sent = set(self.given)
            notes.insert(0, ("given", *self.given))
        return (*notes, *self.more_notes())

    def act_on(self, message: Message) -> None:
        """Weigh what has come, and repeat what the student's code printed and warned of."""
        if message.has_text:
            self.texts_received += 1
        if message.notes:  # such as the one that a variable has lost its function
            self.exchange.functions.clear()
        for oddity in message.oddities:
            if self.exchange.is_trial:
                self.exchange.objects_at.add(oddity)
            elif oddity not in self.exchange.objects_at:
                raise self.refuse(f"got {oddity}, which the solution never gives")
        self.exchange.without_twin += [(value, len(value)) for value in message.without_twin]
        for note in message.notes:
            match note:
                case ("stdout", str(text)):
                    sys.stdout.write(text)
                case ("stderr", str(text)):
                    sys.stderr.write(text)
                case ("warning", str(text), type() as category, str(file), int(line)):
                    # Python would quote that line of the file, which could be one of the tests.
                    place = file.rpartition("/")[2].strip("<>")
                    warnings.warn_explicit(
                        text, category, f"<kernel: {place}>", line, registry=self._warnings_shown
                    )


@functools.cache
def _called_name(expression: str) -> str:
    """Return `f` for `f(x)`, and "" for anything else, such as `f(x).equals(y)`."""
    with suppress(SyntaxError):
        match ast.parse(f"({expression})", mode="eval").body:
            case ast.Call(ast.Name(name)):
                return name
    return ""


def _equals_only_its_like(stand_in: StandIn, other: Any) -> bool:
    description = ticket_of(stand_in).description
    if description.special_methods.isdisjoint(_EQUALITY):
        return True
    # An answer that ends on `values.sum`, without the brackets, is plainly wrong.
    is_method = description.lineage[0].startswith("builtins:") and callable(stand_in)
    return is_method and not is_stand_in(other)


def _carries_a_value(operation: str, arguments: tuple[Any, ...]) -> bool:
    if operation in _CARRY_NO_ANSWER:
        return False
    if operation == "__call__":
        positional, options = arguments
        arguments = (*positional, *(value for _, value in options))
    return any(argument is not None for argument in arguments)


def _without_defaults(signature: inspect.Signature) -> inspect.Signature:
    parameters = []
    for each in signature.parameters.values():
        default = each.empty if each.default is each.empty else None
        parameters.append(inspect.Parameter(each.name, each.kind, default=default))
    return inspect.Signature(parameters)
