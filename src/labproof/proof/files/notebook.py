"""The texts and pictures in a notebook of any shape."""

import binascii
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from labproof.proof.files.document import Document

_PICTURES = ("image/png", "image/jpeg")


def notebook_documents(notebook: dict[str, Any], name: str) -> Iterator[Document]:
    cells = _objects(notebook["cells"])
    yield Document(name, "\n".join(text for cell in cells for text in _texts(cell)))
    for number, cell in enumerate(cells, 1):
        (metadata,) = _objects([cell.get("metadata")]) or [{}]
        is_solution = any(marks.get("solution") for marks in _objects([metadata.get("nbgrader")]))
        if is_solution and cell.get("cell_type") == "markdown":
            yield Document(name, _joined(cell.get("source")), is_answer=True)
        attached = [item for each in _objects([cell.get("attachments")]) for item in each.values()]
        shown = [output.get("data") for output in _objects(cell.get("outputs"))]
        for place, data in enumerate(_objects(attached + shown), 1):
            encoded = next((data[kind] for kind in _PICTURES if kind in data), "")
            with suppress(ValueError):
                picture = binascii.a2b_base64(_joined(encoded))
                if picture and b"Matplotlib" not in picture[:200]:
                    label = f"{name}, cell {number}, picture {place}"
                    yield Document(label, picture=picture, is_incidental=place > len(attached))


def printed_text(cells: list[dict[str, Any]]) -> str:
    """What the cells printed, without their source."""
    return "\n".join(text for cell in cells for text in _printed(cell))


def _texts(cell: dict[str, Any]) -> Iterator[str]:
    yield _joined(cell.get("source"))
    yield from _printed(cell)


def _printed(cell: dict[str, Any]) -> Iterator[str]:
    outputs = _objects(cell.get("outputs"))
    # One print can arrive in pieces, with warnings in between.
    for stream in ("stdout", "stderr"):
        yield "".join(_joined(out.get("text")) for out in outputs if out.get("name") == stream)
    for data in _objects([out.get("data") for out in outputs]):
        yield _joined(data.get("text/plain"))
    for error in (out for out in outputs if "ename" in out):
        cause = f"{_joined(error['ename'])}: {_joined(error.get('evalue'))}"
        yield f"Traceback (most recent call last):\n{cause}"


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _joined(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    return "".join(part for part in parts if isinstance(part, str))
