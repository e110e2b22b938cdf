"""Writing a download's files to disk, under names that the disk allows and that replace nothing."""

import filecmp
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from labproof.course.layout import RECEIPTS
from labproof.course.uncollected import NOTICE_FILE
from labproof.errors import LabproofError
from labproof.proof.files import archives
from labproof.proof.files.archives import Budget, Member

# The files in a submission that speak for nbgrader or labproof, and not for the student.
RESERVED_NAMES = (*RECEIPTS, NOTICE_FILE)
_MAX_NAME_BYTES = 255
_BYTES_KEPT_OF_A_LONG_NAME = 150
_MAX_ENDING_CHARACTERS = 12


def write_member(member: Member, folder: Path, name: str) -> str:
    """Write the file as `name` below `folder`, and return the name that it got.

    A part of it that is too long is shortened, and one that is taken gets a number. The same file
    is not written twice. If it cannot be read or written, `LabproofError` says why.
    """
    *subfolders, file_name = name.split("/")
    try:
        parent = folder
        for subfolder in subfolders:
            choices = _choices(parent, subfolder)
            parent = next(path for path in choices if path.is_dir() or not path.exists())
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent) as scratch:
            copy = Path(scratch, "copy")
            with member.open() as source, copy.open("wb") as target:
                shutil.copyfileobj(source, target)
            path = next(path for path in _choices(parent, file_name) if _is_free_for(path, copy))
            copy.replace(path)
    except archives.DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise LabproofError(f"{member.name} could not be copied ({cause})") from error
    return str(path.relative_to(folder))


def unused_path(wanted: Path) -> Path:
    """Return `wanted`, or if something is there already, the same name with a number."""
    return next(path for path in _choices(wanted.parent, wanted.name) if not os.path.lexists(path))


def without_reserved_name(name: str) -> str:
    """Return the name that a student's own file gets: a time that they sent in is no receipt."""
    return f"own-{name}" if name.partition("/")[0] in RESERVED_NAMES else name


def unpack_if_it_holds_a_notebook(path: Path) -> dict[str, str]:
    """Put an archive's files beside it, without the one folder that they may all be in.

    The grader reads a proof inside an archive, but can run only a notebook outside one. Return the
    name that each file got, by the name that it had.
    """
    names = {}
    with path.open("rb") as file:
        if not archives.is_archive(file.read(archives.HEAD_BYTES)):
            return {}
        with archives.members(file, path.name, Budget()) as members:
            if not any(member.name.endswith(".ipynb") for member in members):
                return {}
            top_names = {member.name.partition("/")[0] for member in members}
            shared_folder = f"{top_names.pop()}/" if len(top_names) == 1 else ""
            for member in members:
                name = member.name.removeprefix(shared_folder) or member.name
                if name not in RECEIPTS:
                    names[name] = write_member(member, path.parent, without_reserved_name(name))
    return names


def _choices(parent: Path, name: str) -> Iterator[Path]:
    """Yield the paths that a file or folder of this name may get, best first."""
    yield parent / _shortened(name)
    for number in count(2):
        yield parent / _shortened(f"{Path(name).stem} ({number}){Path(name).suffix}")


def _shortened(name: str) -> str:
    """Return a name that a disk allows. It keeps its start and ending, and differs from others."""
    encoded = os.fsencode(name)
    if len(encoded) <= _MAX_NAME_BYTES:
        return name
    start = encoded[:_BYTES_KEPT_OF_A_LONG_NAME].decode(errors="ignore")
    ending = Path(name).suffix[:_MAX_ENDING_CHARACTERS]
    return f"{start}~{hashlib.sha256(encoded).hexdigest()[:8]}{ending}"


def _is_free_for(path: Path, copy: Path) -> bool:
    return not path.exists() or filecmp.cmp(path, copy, shallow=False)
