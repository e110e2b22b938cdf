"""Telling a file's kind, and opening the files that hold other files."""

import binascii
import html
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from labproof.errors import LabproofError
from labproof.proof.files import archives
from labproof.proof.files.document import Document
from labproof.proof.files.notebook import notebook_documents
from labproof.proof.files.pdf import pdf_documents

_MIB = 2**20
MAX_FILE_BYTES = 64 * _MIB
MAX_NESTING = 3
MAX_PDFS = 20
# For all of a submission's HTML and Word text, not counting pictures. Parsing is slow.
MAX_MARKUP_CHARACTERS = 8 * _MIB

_MAX_ANSWER_CHARACTERS = 2000
_PICTURE_SIGNATURES = (b"\x89PNG\r\n", b"\xff\xd8\xff")
_PDF_SIGNATURE = b"%PDF-"
_MARKUP_ENDINGS = (".html", ".htm", "/word/document.xml")
_NOTE_ENDINGS = (".txt", ".md", ".log", ".out", ".html", ".htm")
# Models, arrays and compiled programs, as in a GroqFlow cache. They are never opened.
_NEVER_EVIDENCE = re.compile(r"\.(np[yz]|onnx|pth?|pkl|bin|safetensors|gguf|iop|aa|pyc|so|o)$")
# A data URL, which may stand in Markdown as well as in HTML.
_EMBEDDED_PICTURE = re.compile(r"data:image/(?:png|jpeg);base64,([A-Za-z0-9+/=]++)")
_EMBEDDED_DATA = re.compile(r"data:[\w/.+-]{1,100};base64,[A-Za-z0-9+/=]++")


def documents_in(folder: Path, names: Iterable[str]) -> Iterator[Document]:
    """Yield everything in the named files of one submission."""
    reader = _SubmissionReader()
    for name in names:
        if not _NEVER_EVIDENCE.search(name) and not archives.is_clutter(name):
            yield from reader.read_path(folder / name, name)


def documents_of(path: Path) -> Iterator[Document]:
    """Yield everything in one file, whatever it is called."""
    return _SubmissionReader().read_path(path, path.name)


class _SubmissionReader:
    """Reads the files of one submission, and holds them together to the limits."""

    def __init__(self) -> None:
        self._archive_budget = archives.Budget()
        self._pdfs_read = 0
        self._markup_characters_read = 0

    def read_path(self, path: Path, name: str) -> Iterator[Document]:
        try:
            with path.open("rb") as file:
                yield from self._read_file(file, name, depth=0)
        except OSError as error:
            raise LabproofError(f"Cannot read {path}: {error.strerror}. Check the path.") from error

    def _read_file(self, file: IO[bytes], name: str, depth: int) -> Iterator[Document]:
        """Yield the documents of a file that lies within `depth` archives."""
        head = file.read(archives.HEAD_BYTES)
        if archives.is_archive(head):
            yield from self._read_archive(head, file, name, depth)
            return
        data = head + file.read(MAX_FILE_BYTES)
        if len(data) > MAX_FILE_BYTES:
            yield Document(name, problem=f"a file over the limit of {MAX_FILE_BYTES // _MIB} MiB")
        elif data.startswith(_PICTURE_SIGNATURES):
            yield Document(name, picture=data)
        elif data.startswith(_PDF_SIGNATURE):
            yield from self._read_pdf(data, name)
        else:
            yield from self._read_text(data.decode("utf-8-sig", errors="replace"), name)

    def _read_archive(
        self, head: bytes, file: IO[bytes], name: str, depth: int
    ) -> Iterator[Document]:
        """Yield the documents of an archive, whose `head` has already been read from `file`."""
        if depth == MAX_NESTING:
            yield Document(name, problem=f"archives nested over {MAX_NESTING} deep")
            return
        try:
            if depth == 0:
                yield from self._read_members(file, name, depth)
            else:
                # Each seek inside a compressed member would decompress it again from its start.
                with tempfile.TemporaryFile() as copy:
                    copy.write(head)
                    shutil.copyfileobj(file, copy)
                    yield from self._read_members(copy, name, depth)
        except LabproofError as error:
            yield Document(name, problem=str(error))
        except archives.DAMAGE as error:
            yield Document(name, problem=f"a damaged archive ({error})")

    def _read_members(self, archive: IO[bytes], name: str, depth: int) -> Iterator[Document]:
        with archives.members(archive, name, self._archive_budget) as members:
            if not members:
                yield Document(name, text="")
            for member in members:
                if not _NEVER_EVIDENCE.search(member.name):
                    with member.open() as file:
                        yield from self._read_file(file, f"{name}/{member.name}", depth + 1)

    def _read_pdf(self, data: bytes, name: str) -> Iterator[Document]:
        self._pdfs_read += 1
        if self._pdfs_read > MAX_PDFS:
            yield Document(name, problem=f"more than {MAX_PDFS} PDFs")
        else:
            yield from pdf_documents(data, name)

    def _read_text(self, text: str, name: str) -> Iterator[Document]:
        if notebook := _as_notebook(text):
            yield from notebook_documents(notebook, name)
            return
        yield from _embedded_pictures(text, name)
        if name.lower().endswith(_MARKUP_ENDINGS):
            yield from self._read_markup(text, name)
        else:
            yield _text_document(text, name)

    def _read_markup(self, text: str, name: str) -> Iterator[Document]:
        from labproof.proof.files.markup import text_of_markup

        markup = _EMBEDDED_DATA.sub("", text)
        if self._markup_characters_read + len(markup) > MAX_MARKUP_CHARACTERS:
            limit = MAX_MARKUP_CHARACTERS // _MIB
            yield Document(name, problem=f"over the limit of {limit} MiB of HTML and Word text")
            # A block or a log with no tags inside it can be found all the same.
            yield _text_document(html.unescape(markup), name)
            return
        self._markup_characters_read += len(markup)
        yield _text_document(text_of_markup(markup), name)


def _as_notebook(text: str) -> dict[str, object] | None:
    """Return the notebook that the text holds, or None if it is anything else."""
    if not text[:100].lstrip().startswith("{"):
        return None
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return content if isinstance(content, dict) and "cells" in content else None


def _embedded_pictures(text: str, name: str) -> Iterator[Document]:
    for place, match in enumerate(_EMBEDDED_PICTURE.finditer(text), start=1):
        try:
            picture = binascii.a2b_base64(match[1])
        except ValueError:
            continue
        yield Document(f"{name}, picture {place}", picture=picture)


def _text_document(text: str, name: str) -> Document:
    file_name = name.split("/")[-1].lower()
    is_note = file_name.endswith(_NOTE_ENDINGS) or "." not in file_name
    return Document(
        name,
        text,
        is_answer=is_note and len(text) <= _MAX_ANSWER_CHARACTERS,
        is_yaml=name.endswith((".yaml", ".yml")),
        from_notebook=name.endswith(".ipynb"),  # one that is too damaged to parse
    )
