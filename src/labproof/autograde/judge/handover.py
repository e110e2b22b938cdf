"""Giving the kernel what a sealed test defines for the cells after it.

A student may use a name from a test that they can read, since it is there in their own session. So
what its visible start defines goes to the kernel, if a later cell there reads it. Of hidden lines,
only imports go.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from labproof.autograde.crossing.wire import Uncrossable
from labproof.autograde.judge.link import Link
from labproof.autograde.judge.namespace import Namespace
from labproof.autograde.judge.statements import Statement, statements_in


@dataclass(frozen=True)
class KernelsCode:
    """The cells that the kernel runs, before and after one test."""

    earlier: list[str]
    later: list[str]

    def mentions(self, name: str) -> bool:
        return any(_has_word(source, name) for source in (*self.earlier, *self.later))

    def later_reads(self, names: set[str]) -> set[str]:
        """Return those of the names that a later cell reads before any binds them."""
        unbound = set(names)
        read: set[str] = set()
        for statement in self._later_statements(unbound):
            read |= statement.reads & unbound
            unbound -= statement.binds
        return read

    def _later_statements(self, names: set[str]) -> Iterator[Statement]:
        for source in self.later:
            if any(_has_word(source, name) for name in names):
                with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                    yield from statements_in(source)


class Handover:
    def __init__(self, link: Link, namespace: Namespace) -> None:
        self._link = link
        self._namespace = namespace
        # The visible functions and classes of earlier tests, which a later one's may call.
        self._definitions: dict[str, Statement] = {}
        self.start_test("", KernelsCode([], []))

    def start_test(self, released: str, code: KernelsCode) -> None:
        self._released = released
        self._kernels_code = code
        self._visible: list[Statement] = []  # those that have run and are not yet handed over
        self._has_run_hidden_lines = False

    def before(self, statement: Statement) -> None:
        if statement.text not in self._released and not self._has_run_hidden_lines:
            self.finish()
            self._has_run_hidden_lines = True

    def after(self, statement: Statement) -> None:
        if statement.is_import and self._may_be_used(statement):
            self._link.notes.append(("run", statement.text))
            return
        # After hidden lines, a value may have been worked out from theirs.
        is_untouched = _only_defines(statement) or not self._has_run_hidden_lines
        if is_untouched and statement.text in self._released:
            self._visible.append(statement)

    def _may_be_used(self, imports: Statement) -> bool:
        return imports.imports_all or any(map(self._kernels_code.mentions, imports.binds))

    def finish(self) -> None:
        visible, self._visible = self._visible, []
        new = {name: statement for statement in visible for name in statement.binds}
        known = self._definitions | new
        wanted = self._kernels_code.later_reads(set(new))
        waiting = list(wanted)
        while waiting:
            statement = known[waiting.pop()]
            needs = (statement.reads & known.keys()) - wanted if _only_defines(statement) else set()
            wanted |= needs
            waiting += needs

        for name, statement in known.items():
            if name in wanted and _only_defines(statement):
                self._link.notes.append(("run", statement.text))
            elif name in wanted and self._namespace.owns(name):
                self._send(name)
        self._definitions = {
            name: statement
            for name, statement in known.items()
            if _only_defines(statement) and name not in wanted
        }

    def _send(self, name: str) -> None:
        exchange = self._link.exchange
        refusal = exchange.refusal
        self._namespace.store_in_kernel(name, self._namespace.own(name))
        with suppress(Uncrossable):  # then a later cell lacks it, but this test is unharmed
            self._link.ask("take the notes")
        exchange.refusal = refusal
        self._link.twins.forget_all()  # or what hidden lines put in it would follow


def _only_defines(statement: Statement) -> bool:
    return statement.is_definition or statement.is_import


def _has_word(source: str, word: str) -> bool:
    return word in source and re.search(rf"\b{re.escape(word)}\b", source) is not None
