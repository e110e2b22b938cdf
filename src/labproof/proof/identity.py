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
    """Return the form in which ids are compared: case and the spaces around them do not count."""
    return unicodedata.normalize("NFC", name).strip().casefold()


@dataclass(frozen=True)
class Identity:
    """One student in one term of one course."""

    student: str
    course: str = DEFAULT_COURSE
    term: str = DEFAULT_TERM

    def seed(self, *purpose: str) -> bytes:
        """Return 32 bytes for this student and purpose, the same on every machine."""
        # Stored proofs depend on these bytes, so the recipe must never change.
        parts = [fold(self.course), fold(self.term), fold(self.student), *purpose]
        return hashlib.sha256(json.dumps(parts).encode()).digest()

    def draw(self, purpose: str, options: Sequence[Option]) -> Option:
        """Return this student's own pick from `options`."""
        number = int.from_bytes(self.seed(purpose), "big")
        return options[number % len(options)]
