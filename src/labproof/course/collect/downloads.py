"""The files in a download, which is an archive or a folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from labproof.errors import LabproofError
from labproof.proof.files import archives
from labproof.proof.files.archives import Budget, Member
from labproof.system.listing import is_file_within

MAX_DOWNLOAD_MB = 8192
MAX_DOWNLOAD_FILES = 200_000
_SECONDS_TO_SAVE_A_FILE = 60


@dataclass(frozen=True)
class Download:
    members: list[Member]
    # Links to elsewhere, pipes, folders that cannot be listed and the like.
    skipped: list[str] = field(default_factory=list)
    # The members whose date is that on which they were saved to this disk.
    dated_on_arrival: set[str] = field(default_factory=set)


@contextmanager
def open_download(path: Path) -> Iterator[Download]:
    """Yield the files in `path`. An archive that is unsafe or damaged raises `LabproofError`."""
    if path.is_dir():
        yield _folder_download(path.resolve())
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


def _folder_download(root: Path) -> Download:
    """List a folder in such a way that what is wrong below one student's stops nobody else's."""
    download = Download(members=[])
    for path in _paths_below(root):
        name = str(path.relative_to(root))
        if archives.is_clutter(name):
            continue
        if not is_file_within(path, root):
            download.skipped.append(name)
            continue
        status = path.stat()
        modified = datetime.fromtimestamp(status.st_mtime, UTC)
        download.members.append(Member(name, partial(path.open, "rb"), modified))
        if abs(status.st_ctime - status.st_mtime) < _SECONDS_TO_SAVE_A_FILE:
            download.dated_on_arrival.add(name)
    return download


def _paths_below(root: Path) -> list[Path]:
    """Return all below `root` but the folders that can be listed. No link is followed."""
    paths = []

    def cannot_list(error: OSError) -> None:
        if Path(error.filename) == root:
            raise error
        paths.append(Path(error.filename))

    for folder, subfolders, files in os.walk(root, onerror=cannot_list):
        links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        paths += [Path(folder, name) for name in [*files, *links]]
        if len(paths) > MAX_DOWNLOAD_FILES:
            raise LabproofError(
                f"{root} holds over {MAX_DOWNLOAD_FILES:,} files. Remove what is not homework, "
                "such as a virtual environment."
            )
    return sorted(paths)
