"""Reading what a student handed in."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labproof.errors import LabproofError
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.proof.verdict import Verdict

MAX_FILE_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Evidence:
    """What one file shows. `unreadable` says why it could not be read, if so."""

    source: str
    blocks: tuple[Proof | Verdict, ...] = ()
    unreadable: str = ""
    empty: bool = False


def read_file(path: Path, name: str = "") -> Evidence:
    name = name or path.name
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise LabproofError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > MAX_FILE_BYTES:
        return Evidence(name, unreadable=f"a file over the limit of {MAX_FILE_BYTES >> 20} MiB")
    text = data.decode("utf-8-sig", errors="replace")
    try:
        notebook = json.loads(text) if text.lstrip()[:1] == "{" else None
    except (ValueError, RecursionError):
        notebook = None
    if isinstance(notebook, dict) and "cells" in notebook:
        return read_notebook(notebook, name)
    blocks = tuple(find_blocks(text))
    if not blocks and "\0" in text:
        return Evidence(name, unreadable="binary data, or text that is not saved as UTF-8")
    return Evidence(name, blocks, empty=not text.strip())


def read_notebook(notebook: dict[str, Any], name: str) -> Evidence:
    """The blocks pasted in a notebook's cells or printed by them."""
    return Evidence(name, tuple(find_blocks("\n".join(_notebook_texts(notebook)))))


def _notebook_texts(notebook: dict[str, Any]) -> Iterator[str]:
    for cell in _objects(notebook["cells"]):
        yield _joined(cell.get("source"))
        outputs = _objects(cell.get("outputs"))
        # One print can arrive in pieces, with warnings in between.
        for stream in ("stdout", "stderr"):
            yield "".join(_joined(out.get("text")) for out in outputs if out.get("name") == stream)
        for data in _objects([out.get("data") for out in outputs]):
            yield _joined(data.get("text/plain"))


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _joined(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    return "".join(part for part in parts if isinstance(part, str))
