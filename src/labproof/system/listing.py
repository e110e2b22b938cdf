"""Listing and copying a folder that a student controls."""

import fnmatch
import os
import shutil
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from labproof.errors import LabproofError

MAX_ENTRIES = 20_000
MAX_DEPTH = 32


@dataclass
class Listing:
    sizes: dict[str, int] = field(default_factory=dict)  # by path within the folder
    skipped: list[str] = field(default_factory=list)


def list_files(folder: Path, ignore: Sequence[str] = (), most: int = MAX_ENTRIES) -> Listing:
    """The plain files, and links to them. Links that lead elsewhere, and pipes, are skipped."""
    listing, root = Listing(), folder.resolve()
    pending, seen = [Path()], 0
    while pending:
        within = pending.pop()
        for name in sorted(os.listdir(root / within)):
            seen += 1
            if seen > most or len(within.parts) > MAX_DEPTH:
                raise LabproofError(
                    f"There are over {most:,} files, or folders over {MAX_DEPTH} deep. "
                    "Remove what is not homework, such as a virtual environment."
                )
            if any(fnmatch.fnmatch(name, pattern) for pattern in ignore):
                continue
            path = root / within / name
            if stat.S_ISDIR(path.lstat().st_mode):
                pending.append(within / name)
            elif Path(os.path.realpath(path)).is_relative_to(root) and os.path.isfile(path):
                listing.sizes[str(within / name)] = path.stat().st_size
            else:
                listing.skipped.append(str(within / name))
    return listing


def copy_files(source: Path, names: Iterable[str], target: Path) -> None:
    """Copies that their owner can change, whatever the originals' permissions."""
    for name in names:
        original, copy = source / name, target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, copy)
        status = original.stat()
        copy.chmod(0o644 | status.st_mode & 0o111)
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
