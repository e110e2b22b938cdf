"""Writing bash in which users' text stays text."""

import re
import shlex
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import jinja2

from labproof.errors import LabproofError

# Inside double quotes these four characters are special, and a $ may also start a variable.
_SPECIAL_IN_A_PATH = re.compile(r'(?P<variable>\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\})|[\\"$`]')
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t"}
# Typographic quotes and dashes, which shellcheck takes for slips of the editor.
_LOOKALIKES = "\u2018\u2019\u201c\u201d\u2033\u2036\u2013\u2014"
_NOT_IN_PLAIN_QUOTES = frozenset("$`'\\~" + _LOOKALIKES)


def quote(value: object) -> str:
    """Return the value as one word on one line, so that none of it can pass for a directive."""
    text = str(value)
    if "\0" in text:
        raise LabproofError("A command line cannot carry a NUL character. Remove it.")
    if text.isprintable() and _NOT_IN_PLAIN_QUOTES.isdisjoint(text):
        return shlex.quote(text)
    escaped = "".join(_escaped(character) for character in text)
    return f"$'{escaped}'"


def remote_path(path: str) -> str:
    """Return the path in double quotes, with a leading ~ and each $NAME left for the shell."""

    def keep_or_escape(special: re.Match[str]) -> str:
        return special["variable"] or f"\\{special.group()}"

    path = re.sub("^~", "$HOME", path)
    return f'"{_SPECIAL_IN_A_PATH.sub(keep_or_escape, path)}"'


def render(template: str, values: Mapping[str, object]) -> str:
    """Fill in a file of `templates/`, which may use the filters `quote` and `path`."""
    return _templates().get_template(template).render(values)


def _escaped(character: str) -> str:
    """Return the character as it is written inside bash's $'...'."""
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable() and character not in _LOOKALIKES:
        return character
    return "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("labproof.sites"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        comment_start_string="{##",  # bash has ${#array}
    )
    templates.filters |= {"quote": quote, "path": remote_path}
    templates.globals["programs"] = Path(sys.executable).parent
    return templates
