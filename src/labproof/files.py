"""Reading settings that people type, and writing a file so that a crash never leaves half."""

import os
import sys
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from labproof.errors import LabproofError

Parsed = TypeVar("Parsed")

_SECONDS_BEFORE_RETRIES = (0.05, 0.2, 1)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write `content` beside `path` and then move it there, so that no reader sees half of it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_bytes(content.encode() if isinstance(content, str) else content)
    if sys.platform == "win32":
        # Windows refuses while any program has either file open, as a virus scanner briefly does.
        for pause in _SECONDS_BEFORE_RETRIES:
            try:
                partial.replace(path)
                return
            except PermissionError:
                time.sleep(pause)
    partial.replace(path)


def read_toml(path: Path, version: int, parse: Callable[[dict[str, Any]], Parsed]) -> Parsed:
    """Return what `parse` makes of a TOML file whose key `format`, if it has one, is `version`.

    `parse` gets the other keys. Any mistake is reported with the file's name.
    """
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        found = table.pop("format", version)
        if str(found) != str(version):
            raise LabproofError(
                f"its format is {found!r}, and this labproof reads {version}. Upgrade labproof."
            )
        return parse(table)
    except UnicodeDecodeError as error:
        raise LabproofError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, LabproofError) as error:
        raise LabproofError(f"Correct {path} and try again: {error}") from error
