"""The id that a student has given, kept in a file for one folder and those below it."""

import os
from pathlib import Path
from typing import Any

from labproof.errors import LabproofError
from labproof.files import read_toml, write_atomically
from labproof.proof.identity import is_usable_id

ID_FILE = ".labproof-id.toml"
FORMAT = 1


def find_id(start: Path) -> str:
    """Return the id given for `start` or the nearest folder above it, or "" if there is none."""
    start = start.absolute()
    for folder in (start, *start.parents):
        if os.path.isfile(folder / ID_FILE):
            return read_toml(folder / ID_FILE, FORMAT, _id_in)
    return ""


def store_id(folder: Path, typed: str) -> None:
    student = checked_id(typed)  # which holds nothing that TOML would need escaped
    write_atomically(folder / ID_FILE, f'format = {FORMAT}\nstudent = "{student}"\n')


def checked_id(typed: str) -> str:
    """Return the id without the spaces around it. Raise if no roster could hold it."""
    student = typed.strip()
    if not is_usable_id(student):
        raise LabproofError(
            f"{student[:60]!r} cannot be an id. Type the one that your course knows you by, with "
            "only letters, digits and . _ - + @, and no spaces or quotes."
        )
    return student


def _id_in(table: dict[str, Any]) -> str:
    return checked_id(str(table.get("student", "")))
