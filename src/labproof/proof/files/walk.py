"""Telling a file's kind by its content, and opening what holds other files."""

import binascii
import html
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from labproof.errors import LabproofError
from labproof.proof.files import archives
from labproof.proof.files.document import Document
from labproof.proof.files.notebook import notebook_documents
from labproof.proof.files.pdf import pdf_documents

MAX_FILE_BYTES = 64 * 2**20
MAX_NESTING = 3
_MAX_ANSWER = 2000
_PICTURES = (b"\x89PNG\r\n", b"\xff\xd8\xff")
# Models, arrays and compiled programs, as in a GroqFlow cache. They are never opened.
_NEVER_EVIDENCE = re.compile(r"\.(np[yz]|onnx|pth?|pkl|bin|safetensors|gguf|iop|aa|pyc|so|o)$")
_EMBEDDED = re.compile(r"data:image/(?:png|jpeg);base64,([A-Za-z0-9+/=]++)")
_LINE_BREAK, _TAG = re.compile(r"</w:p>|<(?:w:)?br ?/?>|</(?:p|div|tr)>"), re.compile(r"<[^<>]*+>")


def documents_in(folder: Path, names: Iterable[str]) -> Iterator[Document]:
    """Everything in the files of one submission."""
    budget = archives.Budget()
    for name in names:
        if not _NEVER_EVIDENCE.search(name) and not archives.is_clutter(name):
            yield from documents_of(folder / name, name, budget)


def documents_of(path: Path, name: str, budget: archives.Budget) -> Iterator[Document]:
    try:
        with path.open("rb") as file:
            yield from _documents(file, name, budget, 0)
    except OSError as error:
        raise LabproofError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _documents(
    file: IO[bytes], name: str, budget: archives.Budget, depth: int
) -> Iterator[Document]:
    head = file.read(512)
    if archives.is_archive(head):
        yield from _unpacked(head, file, name, budget, depth)
        return
    data = head + file.read(MAX_FILE_BYTES)
    if len(data) > MAX_FILE_BYTES:
        yield Document(name, problem=f"a file over the limit of {MAX_FILE_BYTES >> 20} MiB")
    elif data.startswith(_PICTURES):
        yield Document(name, picture=data)
    elif data.startswith(b"%PDF-"):
        budget.pdfs_left -= 1
        too_many = [Document(name, problem=f"more than {archives.Budget.pdfs_left} PDFs")]
        yield from pdf_documents(data, name) if budget.pdfs_left >= 0 else too_many
    else:
        yield from _from_text(data.decode("utf-8-sig", errors="replace"), name)


def _unpacked(
    head: bytes, file: IO[bytes], name: str, budget: archives.Budget, depth: int
) -> Iterator[Document]:
    if depth == MAX_NESTING:
        yield Document(name, problem=f"archives nested over {MAX_NESTING} deep")
        return
    try:
        with tempfile.TemporaryFile() as copy:
            if depth:  # seeking inside a compressed member starts it again each time
                copy.write(head)
                shutil.copyfileobj(file, copy)
            with archives.members(copy if depth else file, name, budget) as members:
                for member in members:
                    if not _NEVER_EVIDENCE.search(member.name):
                        with member.open() as inner:
                            yield from _documents(inner, f"{name}/{member.name}", budget, depth + 1)
                if not members:
                    yield Document(name)
    except LabproofError as error:
        yield Document(name, problem=str(error))
    except archives.DAMAGE as error:
        yield Document(name, problem=f"a damaged archive ({error})")


def _from_text(text: str, name: str) -> Iterator[Document]:
    with suppress(ValueError, RecursionError):
        notebook = json.loads(text) if text[:100].lstrip().startswith("{") else None
        if isinstance(notebook, dict) and "cells" in notebook:
            yield from notebook_documents(notebook, name)
            return
    for place, match in enumerate(_EMBEDDED.finditer(text), 1):
        with suppress(ValueError):
            yield Document(f"{name}, picture {place}", picture=binascii.a2b_base64(match[1]))
    is_markup = name.lower().endswith((".html", ".htm", "/word/document.xml"))
    if is_markup:
        text = html.unescape(_TAG.sub("", _LINE_BREAK.sub("\n", text)))
    is_note = re.search(r"(\.(txt|md|log|out|html?)|(^|/)[^./]*)$", name.lower())
    yield Document(name, text, is_answer=bool(is_note) and len(text) <= _MAX_ANSWER)
