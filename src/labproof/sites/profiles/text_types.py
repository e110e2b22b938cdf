"""Kinds of text in a profile that are safe to put in a command or a job script."""

from typing import Annotated

from pydantic import AfterValidator


def _word(text: str) -> str:
    is_plain = all(character.isalnum() or character in "._@:+-" for character in text)
    if text.startswith("-") or not is_plain:
        raise ValueError("use one word of letters, digits and . _ @ : + -, not starting with -")
    return text


def _line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("keep it on one line")
    return text


# Safe as an argument of ssh, and in a scheduler's directive.
Word = Annotated[str, AfterValidator(_word)]
Line = Annotated[str, AfterValidator(_line)]
