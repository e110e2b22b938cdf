"""The folders that one notebook may write in: filling them, and keeping what it wrote."""

import mmap
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from labproof.autograde.kernels.messages import RunRequest
from labproof.autograde.sandbox import linux
from labproof.errors import LabproofError
from labproof.system.listing import copy_files, list_files

_NEVER_KEPT = ("__pycache__", "*.ipynb")
# A notebook that has filled this much of its space has probably had a write cut short.
_FULL_SHARE = 0.95


class DiskFull(Exception):
    """A notebook wrote more than may be kept."""


@dataclass(frozen=True)
class Scratch:
    """One notebook's temporary folder, and the files that it is given, with their sizes."""

    path: Path
    request: RunRequest
    submission_files: Mapping[str, int]
    home_files: Mapping[str, int]  # what imports left in the nursery's home, such as a font cache

    @property
    def work(self) -> Path:
        return self.path / "work"

    @property
    def temporary(self) -> Path:
        return self.path / "tmp"

    @property
    def shared_memory(self) -> Path:
        return self.path / "shm"

    @property
    def home(self) -> Path:
        return self.path / "home"

    @property
    def new_root(self) -> Path:
        """The empty folder in which the sandbox's file system is put together."""
        return self.path / "root"

    def bytes_needed(self) -> int:
        """Add up the space for the given files and for what the notebook may write."""
        sizes = [*self.submission_files.values(), *self.home_files.values()]
        rounding_up = mmap.PAGESIZE * len(sizes)  # a file takes whole pages
        return sum(sizes) + rounding_up + self.request.sandbox.disk_bytes

    def fill(self) -> None:
        """Make the folders, and copy the given files into them."""
        for folder in (self.work, self.temporary, self.shared_memory, self.home, self.new_root):
            folder.mkdir()
        copy_files(Path(self.request.folder), self.submission_files, self.work)
        copy_files(Path.home(), self.home_files, self.home)

    def keep_written_files(self) -> None:
        """Copy what the notebook wrote back to the request's folder, for the next notebook.

        If that is too much, this raises `DiskFull` and copies nothing.
        """
        try:
            sizes = list_files(self.work, ignore=_NEVER_KEPT).sizes
        except LabproofError as too_many_files:
            raise DiskFull from too_many_files
        growth = sum(size - self.submission_files.get(name, 0) for name, size in sizes.items())
        if growth > _FULL_SHARE * self.request.sandbox.disk_bytes:
            raise DiskFull
        written = [name for name in sizes if self._was_written(name)]
        copy_files(self.work, written, Path(self.request.folder))

    def _was_written(self, name: str) -> bool:
        if name not in self.submission_files:
            return True
        original = Path(self.request.folder, name)
        return (self.work / name).stat().st_mtime_ns != original.stat().st_mtime_ns


@contextmanager
def empty_scratch(request: RunRequest) -> Iterator[Scratch]:
    """Yield a scratch folder for the request, and remove it afterwards."""
    # The nursery's home lies in the grader's temporary folder, which is removed in any event.
    path = Path(tempfile.mkdtemp(dir=Path.home().parent))
    try:
        yield Scratch(
            path=path,
            request=request,
            submission_files=list_files(Path(request.folder)).sizes,
            home_files=list_files(Path.home()).sizes,
        )
    finally:
        if os.path.ismount(path):
            linux.unmount(str(path))
        shutil.rmtree(path, ignore_errors=True)
