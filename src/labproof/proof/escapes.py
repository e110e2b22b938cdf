"""Spelling a value so that nothing a mail program or terminal does to it can be mistaken for it."""

import re
import unicodedata

# Quoting, commenting and boxing add these, so a reader drops them and a value never holds one.
NOISE = ">#|`│"
# Word processors swap these in; a reader swaps them back.
STRAIGHT_QUOTES = str.maketrans("“”„‘’", '"""\'\'')

_RESERVED = frozenset(NOISE + '"{“”„‘’\ufffd')
_ESCAPE = re.compile(r"\{U\+([0-9A-F]{2,5}|10[0-9A-F]{4})\}")


def escape(value: str) -> str:
    squeezed = value.replace(" ", "")
    # A reader normalises, and looks for the markers, with all spaces gone.
    ascii_only = not unicodedata.is_normalized("NFC", squeezed)
    reserved = _RESERVED | {"L"} if "LABPROOF" in squeezed else _RESERVED
    return "".join(
        f"{{U+{ord(char):02X}}}"
        if char in reserved or not char.isprintable() or (ascii_only and not char.isascii())
        else char
        for char in value
    )


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
