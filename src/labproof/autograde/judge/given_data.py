"""The data that tests take from the instructor's other cells, and who has changed it.

The kernel has run those cells too, so there are two copies. A test goes by the judge's.
"""

import copy
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

from labproof.autograde.crossing.encoding import NotData, digest_of_data
from labproof.autograde.crossing.wire import Uncrossable
from labproof.autograde.judge.link import Link
from labproof.autograde.judge.namespace import Namespace
from labproof.autograde.judge.plan import SealedTest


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
        kept = self._data_of(test)
        theirs = self._link.ask("digests", tuple(kept))
        pairs = zip(kept.items(), theirs, strict=True)
        return [name for (name, own), digest in pairs if digest != own.first_digest]

    def explain(self, changed: list[str], test: SealedTest) -> None:
        """Say what it means for this test that the student's code has changed these."""
        exchange = self._link.exchange
        listed = ", ".join(f"`{name}`" for name in changed)
        exchange.remark = f"takes {listed} as the homework set it, and not as it was changed"
        if set(changed) & set(test.editable):
            exchange.doubt = f"takes {listed} from the homework, and the student's differs"
        if set(changed) & set(test.checked):
            self._link.refuse(f"checks {listed}, which the student's code has changed")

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
