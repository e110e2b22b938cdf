"""Hashes of files and of values. They are stored, so no recipe may change."""

import hashlib
import json
from pathlib import Path

from labproof.course.layout import RECEIPTS
from labproof.system.listing import list_files


def content_fingerprint(folder: Path) -> str:
    """Return the hash of a submission's file names and contents, whenever it was handed in."""
    digest = hashlib.sha256()
    for name in sorted(list_files(folder).sizes):
        if name not in RECEIPTS:
            digest.update(ascii(name).encode() + bytes.fromhex(file_hash(folder / name)))
    return digest.hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def value_hash(value: object) -> str:
    """Return the hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
