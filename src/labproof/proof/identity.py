"""Whose proof it is, and the choices drawn from that."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

DEFAULT_COURSE = "labproof"
DEFAULT_TERM = "default"
# An id is a folder's name, part of nbgrader's file names, and a pattern in its searches.
_ID_SIGNS = "_.@'+-"
_MAX_ID_CHARACTERS = 128
_MAX_ID_BYTES = 230  # a file's name may have 255, and ours add an ending to the id

Option = TypeVar("Option")


def fold(name: str) -> str:
    """Return the form in which ids are compared: case and the spaces around them do not count."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def is_word_character(character: str) -> bool:
    """Whether it is a letter, a digit or a mark on a letter, as Devanagari's vowels are."""
    return character.isalnum() or unicodedata.category(character).startswith("M")


def is_usable_id(text: str) -> bool:
    if not text or len(text) > _MAX_ID_CHARACTERS or len(text.encode()) > _MAX_ID_BYTES:
        return False
    starts_well = text[0].isalnum() or text[0] == "_"
    return starts_well and all(is_word_character(each) or each in _ID_SIGNS for each in text)


def group_id(name: str) -> str:
    """Return the id that a group's problem is drawn for. No student's id has a space."""
    return f"group {name}"


def is_group_id(text: str) -> bool:
    return text.startswith(group_id(""))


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
