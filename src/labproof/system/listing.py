"""Listing and copying a folder that a student controls."""

import fnmatch
import os
import shutil
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from labproof.errors import LabproofError

MAX_ENTRIES = 20_000
MAX_DEPTH = 32

_OWNER_WRITES_ALL_READ = 0o644
_EXECUTE_BITS = 0o111


@dataclass(frozen=True)
class Listing:
    """What a folder holds, by path within it, with forward slashes on every system."""

    sizes: dict[str, int]  # of the plain files, and of links to plain files in the folder
    skipped: list[str]  # other links, pipes and devices


def list_files(folder: Path, ignore: Sequence[str] = (), most: int = MAX_ENTRIES) -> Listing:
    """List a folder and those below it, leaving out the names that match a pattern in `ignore`.

    More than `most` entries, or more than `MAX_DEPTH` levels, raise `LabproofError`.
    """
    root = folder.resolve()
    sizes = {}
    skipped = []
    entries_seen = 0
    folders_to_list = [Path()]
    while folders_to_list:
        subfolder = folders_to_list.pop()
        for name in sorted(os.listdir(root / subfolder)):
            entries_seen += 1
            if entries_seen > most or len(subfolder.parts) > MAX_DEPTH:
                raise LabproofError(
                    f"There are over {most:,} files, or folders over {MAX_DEPTH} deep. "
                    "Remove what is not homework, such as a virtual environment."
                )
            if any(fnmatch.fnmatch(name, pattern) for pattern in ignore):
                continue
            relative = subfolder / name
            path = root / relative
            if stat.S_ISDIR(path.lstat().st_mode):  # a link to a folder is not followed
                folders_to_list.append(relative)
            elif is_file_within(path, root):
                sizes[relative.as_posix()] = path.stat().st_size
            else:
                skipped.append(relative.as_posix())
    return Listing(sizes, skipped)


def is_file_within(path: Path, root: Path) -> bool:
    """Tell whether `path` leads, through any links, to a plain file in the resolved `root`."""
    # Unlike pathlib, os.path does not raise for a loop of links or a name that is too long.
    return Path(os.path.realpath(path)).is_relative_to(root) and os.path.isfile(path)


def copy_files(source: Path, names: Iterable[str], target: Path) -> None:
    """Copy the named files with their times. The copies are writable even if the files are not."""
    for name in names:
        original = source / name
        copy = target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, copy)
        status = original.stat()
        copy.chmod(_OWNER_WRITES_ALL_READ | (status.st_mode & _EXECUTE_BITS))
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
