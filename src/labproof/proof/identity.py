"""Whose proof it is, and the choices drawn from that."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

DEFAULT_COURSE = "labproof"
DEFAULT_TERM = "default"

Option = TypeVar("Option")


def fold(name: str) -> str:
    """Ids are typed by hand, so case and the spaces around them do not count."""
    return unicodedata.normalize("NFC", name).strip().casefold()


@dataclass(frozen=True)
class Identity:
    student: str
    course: str = DEFAULT_COURSE
    term: str = DEFAULT_TERM

    def seed(self, *purpose: str) -> bytes:
        """32 bytes that are the same on every machine. Stored proofs depend on them."""
        parts = [fold(self.course), fold(self.term), fold(self.student), *purpose]
        return hashlib.sha256(json.dumps(parts).encode()).digest()

    def draw(self, purpose: str, options: Sequence[Option]) -> Option:
        """This student's own pick from `options`."""
        return options[int.from_bytes(self.seed(purpose), "big") % len(options)]
