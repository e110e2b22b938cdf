"""Small JSON files under `.labproof/`, each of which holds one dataclass and its format."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from labproof.errors import LabproofError
from labproof.files import write_atomically

FORMAT = 1
Value = TypeVar("Value")
# One takes longer to make than a file takes to read.
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def read_stored(path: Path, kind: type[Value], next_step: str = "try again") -> Value | None:
    """Return what the file holds, or None if it is not there."""
    if not path.is_file():
        return None
    try:
        table = json.loads(path.read_bytes())
        if table["format"] != FORMAT:
            raise LabproofError(f"{path} is from a newer labproof. Upgrade labproof.")
        value: Value = _adapter(kind).validate_python(table)
    except (ValueError, KeyError, TypeError) as error:
        raise LabproofError(f"{path} is damaged. Delete it, and {next_step}.") from error
    return value


def write_stored(path: Path, value: object) -> None:
    table = {"format": FORMAT, **_adapter(type(value)).dump_python(value, mode="json")}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(table, indent=1))
