"""Reading settings that people type, and writing a file so that a crash never leaves half."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from labproof.errors import LabproofError

Parsed = TypeVar("Parsed")


def write_atomically(path: Path, content: str | bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_bytes(content.encode() if isinstance(content, str) else content)
    partial.replace(path)


def read_toml(path: Path, version: int, parse: Callable[[dict[str, Any]], Parsed]) -> Parsed:
    """`parse` gets all but the key `format`. Any mistake is reported with the file's name."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if str(found := table.pop("format", version)) != str(version):
            raise LabproofError(
                f"its format is {found!r}, and this labproof reads {version}. Upgrade labproof."
            )
        return parse(table)
    except UnicodeDecodeError as error:
        raise LabproofError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, LabproofError) as error:
        raise LabproofError(f"Correct {path} and try again: {error}") from error
