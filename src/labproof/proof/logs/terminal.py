"""Text as a terminal left it, made plain."""

import re

# Colours and cursor moves, window titles, and the choice of a character set.
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|[()].|[=>78M])"
)
_ERASED = re.compile(r"[^\x08\n]\x08")  # a character, and the backspace after it


def plain_text(text: str) -> str:
    """Return the text without escape codes and erased characters, and with plain line ends.

    A line that a carriage return would draw over is kept, as a line of its own.
    """
    # Looking for one character is much quicker than a search that finds nothing.
    if "\x1b" in text:
        text = _ESCAPES.sub("", text)
    if "\x08" in text:
        text = _ERASED.sub("", text)
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def unwrapped(text: str, start: int, length: int) -> str:
    """Return a stretch of the text without white space, since a narrow window breaks messages."""
    return "".join(text[start : start + length].split())
