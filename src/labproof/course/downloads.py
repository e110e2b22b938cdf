"""The files in a download, which is an archive or a folder, and writing them out."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from labproof.course.layout import RECEIPTS
from labproof.errors import LabproofError
from labproof.proof.files import archives
from labproof.proof.files.archives import Budget, Member
from labproof.system.listing import list_files

MAX_DOWNLOAD_MB = 8192
MAX_DOWNLOAD_FILES = 200_000
_BYTES_THAT_SHOW_AN_ARCHIVE = 512


@dataclass(frozen=True)
class Download:
    members: list[Member]
    skipped: list[str] = field(default_factory=list)  # links to elsewhere, pipes and the like


@contextmanager
def open_download(path: Path) -> Iterator[Download]:
    """Yield the files in `path`. An archive that is unsafe or damaged raises `LabproofError`."""
    if path.is_dir():
        yield _folder_download(path)
        return
    budget = Budget(MAX_DOWNLOAD_MB, MAX_DOWNLOAD_FILES)
    try:
        with path.open("rb") as file, archives.members(file, path.name, budget) as members:
            yield Download(members)
    except LabproofError as error:
        raise LabproofError(
            f"Collection stopped at {path}: {error}. Download it again, or unpack what you "
            "trust and give that folder."
        ) from error


def write_member(member: Member, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with member.open() as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
    except archives.DAMAGE as error:
        raise LabproofError(f"damaged at {member.name!r} ({error})") from error


def unused_path(wanted: Path) -> Path:
    """Return `wanted`, or if a file is there already, the same name with a number."""
    path = wanted
    number = 1
    while path.exists():
        number += 1
        path = wanted.with_stem(f"{wanted.stem} ({number})")
    return path


def unpack_if_it_holds_a_notebook(path: Path) -> None:
    """Put an archive's files beside it, without the one folder that they may all be in.

    The grader reads a proof inside an archive, but can run only a notebook outside one.
    """
    with path.open("rb") as file:
        if not archives.is_archive(file.read(_BYTES_THAT_SHOW_AN_ARCHIVE)):
            return
        with archives.members(file, path.name, Budget()) as members:
            if not any(member.name.endswith(".ipynb") for member in members):
                return
            top_names = {member.name.partition("/")[0] for member in members}
            shared_folder = f"{top_names.pop()}/" if len(top_names) == 1 else ""
            for member in members:
                name = member.name.removeprefix(shared_folder) or member.name
                if name not in RECEIPTS:
                    write_member(member, unused_path(path.parent / name))


def _folder_download(folder: Path) -> Download:
    listing = list_files(folder, most=MAX_DOWNLOAD_FILES)
    members = []
    for name in listing.sizes:
        if not archives.is_clutter(name):
            path = folder / name
            modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            members.append(Member(name, partial(path.open, "rb"), modified))
    return Download(members, skipped=listing.skipped)
