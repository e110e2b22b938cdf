"""The texts and pictures in a notebook.

Students' notebooks may be hand-edited or damaged. So they are read as plain JSON, not by nbformat,
and any part that has the wrong type counts as absent.
"""

import binascii
from collections.abc import Iterator, Mapping, Sequence

from labproof.proof.files.document import Document

_JsonObject = Mapping[str, object]

_PICTURE_TYPES = ("image/png", "image/jpeg")
_PNG_HEADER_BYTES = 200  # within which Matplotlib signs its figures


def notebook_documents(notebook: _JsonObject, name: str) -> Iterator[Document]:
    """Yield all of a notebook's text as one document, then each written answer and picture."""
    cells = _objects_in(notebook["cells"])
    texts = []
    for cell in cells:
        texts.append(_text_of(cell.get("source")))
        texts.extend(_printed_by(cell))
    yield Document(name, "\n".join(texts), from_notebook=True)

    for number, cell in enumerate(cells, start=1):
        if _is_written_answer(cell):
            yield Document(name, _text_of(cell.get("source")), is_answer=True, from_notebook=True)
        yield from _pictures_in(cell, f"{name}, cell {number}")


def printed_text(cells: Sequence[_JsonObject]) -> str:
    """Return what the cells printed, without their source."""
    return "\n".join(text for cell in cells for text in _printed_by(cell))


def _is_written_answer(cell: _JsonObject) -> bool:
    metadata = _as_object(cell.get("metadata"))
    nbgrader = _as_object(metadata.get("nbgrader"))
    return cell.get("cell_type") == "markdown" and bool(nbgrader.get("solution"))


def _pictures_in(cell: _JsonObject, cell_name: str) -> Iterator[Document]:
    """Yield the pictures that are attached to a cell, then those that it showed."""
    attachments = list(_as_object(cell.get("attachments")).values())
    shown = [output.get("data") for output in _objects_in(cell.get("outputs"))]
    for place, bundle in enumerate(_objects_in(attachments + shown), start=1):
        picture = _picture_of(bundle)
        is_plot = b"Matplotlib" in picture[:_PNG_HEADER_BYTES]
        if picture and not is_plot:
            yield Document(
                f"{cell_name}, picture {place}",
                picture=picture,
                is_incidental=place > len(attachments),
            )


def _picture_of(bundle: _JsonObject) -> bytes:
    """Return the PNG or JPEG in a bundle of data by MIME type, or no bytes if it has none."""
    for picture_type in _PICTURE_TYPES:
        if picture_type in bundle:
            try:
                return binascii.a2b_base64(_text_of(bundle[picture_type]))
            except ValueError:
                return b""
    return b""


def _printed_by(cell: _JsonObject) -> Iterator[str]:
    """Yield a cell's standard output, its standard error, its results and its exceptions."""
    outputs = _objects_in(cell.get("outputs"))
    # One print can arrive in pieces, with warnings in between.
    for stream in ("stdout", "stderr"):
        pieces = [output.get("text") for output in outputs if output.get("name") == stream]
        yield "".join(_text_of(piece) for piece in pieces)
    for bundle in _objects_in([output.get("data") for output in outputs]):
        yield _text_of(bundle.get("text/plain"))
    for output in outputs:
        if "ename" in output:
            cause = f"{_text_of(output['ename'])}: {_text_of(output.get('evalue'))}"
            yield f"Traceback (most recent call last):\n{cause}"


def _as_object(value: object) -> _JsonObject:
    return value if isinstance(value, dict) else {}


def _objects_in(value: object) -> list[_JsonObject]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _text_of(value: object) -> str:
    """Return a text that the notebook stores as one string or as a list of them."""
    parts = value if isinstance(value, list) else [value]
    return "".join(part for part in parts if isinstance(part, str))
