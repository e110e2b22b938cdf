"""Hashes of a submission's files. Both kinds are stored, so neither may change."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from labproof.course.layout import RECEIPTS
from labproof.system.listing import list_files


def grading_fingerprint(folder: Path, names: Iterable[str], submitted_at: object) -> str:
    """Return the hash of a submission's time and these files, which its record keeps."""
    digest = hashlib.sha256(str(submitted_at).encode())
    for name in names:
        digest.update(_file_digest(folder / name))
    return digest.hexdigest()


def content_fingerprint(folder: Path) -> str:
    """Return the hash of a submission's file names and contents, whenever it was handed in."""
    digest = hashlib.sha256()
    for name in sorted(list_files(folder).sizes):
        if name not in RECEIPTS:
            digest.update(ascii(name).encode() + _file_digest(folder / name))
    return digest.hexdigest()


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
