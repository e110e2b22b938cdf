"""The data that tests take from the instructor's other cells, and who has changed it.

The kernel has run those cells too, so there are two copies. A test goes by the judge's.
"""

import copy
import itertools
import os
import reprlib
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

from labproof.autograde.crossing.encoding import NotData, digest_of_data
from labproof.autograde.crossing.wire import Uncrossable
from labproof.autograde.judge.link import Link
from labproof.autograde.judge.namespace import Namespace
from labproof.autograde.judge.plan import SealedTest

_ANOTHER_FOLDER = "another folder"
_MOST_SHOWN = 3
_LONGEST_VALUE = 60


@dataclass(frozen=True)
class _Kept:
    first_digest: str  # as the setup left it, which is how the kernel's should be
    digest: str  # as the tests have left it
    spare_copy: Any


class GivenData:
    def __init__(self, link: Link, namespace: Namespace) -> None:
        self._link = link
        self._namespace = namespace
        self._kept: dict[str, _Kept | None] = {}  # None for what is not data

    def forget(self, name: str) -> None:
        self._kept.pop(name, None)

    def keep(self, test: SealedTest) -> None:
        for name in test.given:
            if name not in self._kept and self._namespace.owns(name):
                digest = self._digest(name)
                self._kept[name] = self._as_kept(name, digest, digest)

    def objects(self, test: SealedTest) -> list[str]:
        """List the test's given names that are neither data nor code."""
        others = [name for name in test.given if name in self._kept and not self._kept[name]]
        code = ModuleType | type | FunctionType
        return [name for name in others if not isinstance(self._namespace.own(name), code)]

    def changed_in_kernel(self, test: SealedTest) -> list[str]:
        """List the data that differs there. Another folder or module there leaves a doubt."""
        data = {name: kept.first_digest for name, kept in self._data_of(test).items()}
        own = {name: self._namespace.own(name) for name in test.given}
        modules = {name: each.__name__ for name, each in own.items() if type(each) is ModuleType}
        is_elsewhere, data_differs, modules_differ = self._link.ask(
            "differences", os.getcwd(), tuple(data.items()), tuple(modules.items())
        )
        exchange = self._link.exchange
        if is_elsewhere and exchange.is_trial:
            exchange.objects_at.add(_ANOTHER_FOLDER)
        if is_elsewhere and _ANOTHER_FOLDER not in exchange.objects_at:
            exchange.doubt = "ran in the homework's folder, which the student's code had left"
        for name in itertools.compress(modules, modules_differ):
            exchange.doubt = f"used the module {modules[name]}, and the student's {name} is another"
        return list(itertools.compress(data, data_differs))

    def explain(self, changed: list[str], test: SealedTest, was_unanswered: bool) -> None:
        """Say what it means for this test that the student's code has changed these."""
        exchange = self._link.exchange
        values = ", ".join(self._with_both_values(name) for name in changed[:_MOST_SHOWN])
        exchange.remark = f"used the homework's own {values}"
        if set(changed) & set(test.editable) and not was_unanswered:
            exchange.doubt = f"{exchange.remark}, and would lose points with it"
        if set(changed) & set(test.checked):
            self._link.refuse(f"checks {values}")

    def _with_both_values(self, name: str) -> str:
        exchange = self._link.exchange
        refusal = exchange.refusal
        theirs = "something else"
        with suppress(Uncrossable):  # it is only for the note
            theirs = _brief(self._link.ask("fetch", name, plain=True)[1])
        exchange.refusal = refusal
        return f"{name} = {_brief(self._namespace.own(name))} (the notebook made it {theirs})"

    def undo_changes(self, test: SealedTest, is_trial: bool) -> list[str]:
        """Put back what an answer did to its arguments, so that no later test meets it.

        What the solution changes too stays changed. Returns the names that were changed.
        """
        changed = []
        for name, kept in self._data_of(test).items():
            digest = self._digest(name)
            if digest == kept.digest:
                continue
            changed.append(name)
            if is_trial or name in test.changes:
                self._kept[name] = self._as_kept(name, kept.first_digest, digest)
            else:
                self._namespace.update({name: copy.deepcopy(kept.spare_copy)})
        return changed

    def _data_of(self, test: SealedTest) -> dict[str, _Kept]:
        return {name: kept for name in test.given if (kept := self._kept.get(name))}

    def _as_kept(self, name: str, first_digest: str, digest: str) -> _Kept | None:
        if not digest:
            return None
        try:
            return _Kept(first_digest, digest, copy.deepcopy(self._namespace.own(name)))
        except Exception:  # such as a tensor that is part of a computation
            return None

    def _digest(self, name: str) -> str:
        try:
            return digest_of_data(self._link, self._namespace.own(name))
        except (NotData, Uncrossable):
            return ""


def _brief(value: Any) -> str:
    return textwrap.shorten(reprlib.repr(value), _LONGEST_VALUE, placeholder="...")
