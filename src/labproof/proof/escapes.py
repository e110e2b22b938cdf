"""Escapes such as `{U+23}`, for the characters that mail programs and terminals add or change."""

import re
import unicodedata

# Quoting, commenting and boxing add these, so a reader drops them and a value never holds one.
NOISE = ">#|`│"
# Word processors swap these in; a reader swaps them back.
STRAIGHT_QUOTES = str.maketrans("“”„‘’", '"""\'\'')

_RESERVED = frozenset(NOISE + '"{“”„‘’\ufffd')
_ESCAPE = re.compile(r"\{U\+([0-9A-F]{2,5}|10[0-9A-F]{4})\}")


def escape(value: str) -> str:
    """Return `value` with each character escaped that a block's reader would drop or change."""
    # A reader normalises the text, and looks for the markers, with all spaces gone.
    squeezed = value.replace(" ", "")
    reserved = set(_RESERVED)
    if "LABPROOF" in squeezed:
        reserved.add("L")
    if not unicodedata.is_normalized("NFC", squeezed):
        reserved.update(char for char in value if not char.isascii())

    pieces = []
    for char in value:
        if char in reserved or not char.isprintable():
            pieces.append(f"{{U+{ord(char):02X}}}")
        else:
            pieces.append(char)
    return "".join(pieces)


def unescape(text: str) -> str:
    """Return the value that `escape` made this text from."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
