"""Text as a terminal left it, made plain."""

import re

# Colours and cursor moves, window titles, and the choice of a character set.
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|[()].|[=>78M])"
)
_ERASED = re.compile(r"[^\x08\n]\x08")


def plain_text(text: str) -> str:
    """A line that a carriage return would draw over is kept, as a line of its own."""
    text = _ESCAPES.sub("", text) if "\x1b" in text else text
    text = _ERASED.sub("", text) if "\x08" in text else text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def unwrapped(text: str, start: int, length: int = 300) -> str:
    """The text from `start` with no white space, for a message that a narrow window broke."""
    return "".join(text[start : start + length].split())
