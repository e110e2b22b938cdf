"""Reading the inputs that a proof claims, before any work is spent on them."""

from collections.abc import Sequence

from labproof.errors import LabproofError

MAX_CHARACTERS = 4000  # of a text that a student gives a model


class BadClaim(LabproofError):
    """A value that the lab would not have run with."""


def within(name: str, value: object, allowed: Sequence[int]) -> int:
    text = str(value)
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) in allowed):
        choices = f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else allowed
        raise BadClaim(f"{name} is {text[:40]!r}. Give {choices}.")
    return int(text)


def some_text(name: str, text: str, most: int) -> str:
    if not text.strip() or len(text) > most or any("\ud800" <= c <= "\udfff" for c in text):
        raise BadClaim(f"{name} must be 1 to {most:,} characters of UTF-8 text.")
    return text
