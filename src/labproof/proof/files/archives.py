"""Opening zip and tar archives without trusting them. Nothing here writes a member's path."""

import bz2
import gzip
import lzma
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath, PureWindowsPath
from typing import IO, Any

from labproof.errors import LabproofError

_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
# What the standard library raises for a damaged, encrypted or unsupported archive.
DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError, OverflowError),
)


@dataclass
class Budget:
    """What may still be unpacked. Archives within archives share one."""

    megabytes: int = 1024
    members: int = 20_000
    pdfs_left: int = 20
    _bytes_used: int = 0
    _members_used: int = 0

    def spend(self, size: int, members: int = 1) -> None:
        self._bytes_used += size
        self._members_used += members
        if self._bytes_used > self.megabytes << 20:
            raise LabproofError(f"an archive that unpacks to over {self.megabytes} MiB")
        if self._members_used > self.members:
            raise LabproofError(f"an archive of over {self.members:,} files")


@dataclass(frozen=True)
class Member:
    name: str
    open: Callable[[], Any]
    modified: datetime | None = None  # without a zone where the archive gives none


def is_archive(head: bytes) -> bool:
    """`head` is a file's first 512 bytes."""
    return head.startswith((*_ZIP, *_COMPRESSED)) or _is_tar(head)


@contextmanager
def members(file: IO[bytes], name: str, budget: Budget) -> Iterator[list[Member]]:
    """The plain files in an archive. It is refused whole, before any is read, if one is unsafe."""
    with ExitStack() as stack:
        try:
            listed = _list(file, name, budget, stack)
        except DAMAGE as error:
            raise LabproofError(f"a damaged archive ({error})") from error
        yield [member for member in listed if not is_clutter(member.name)]


def is_clutter(name: str) -> bool:
    """What systems and editors leave in folders."""
    parts = PurePosixPath(name).parts
    clutter = ("__MACOSX", "__pycache__", ".ipynb_checkpoints", ".git", ".DS_Store", "Thumbs.db")
    return any(part in clutter or part.startswith("._") for part in parts)


def _list(file: IO[bytes], name: str, budget: Budget, stack: ExitStack) -> list[Member]:
    head = _head(file)
    if head.startswith(_ZIP):
        return list(_zipped(stack.enter_context(zipfile.ZipFile(file)), budget))
    for magic, decompress in _COMPRESSED.items():
        if head.startswith(magic):
            # To disk first: a tar header may claim any size, and tarfile would read all of it.
            plain = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with decompress(file) as packed:
                while chunk := packed.read(2**20):
                    budget.spend(len(chunk), members=0)
                    plain.write(chunk)
            if not _is_tar(_head(plain)):
                return [Member(PurePosixPath(name).stem, lambda plain=plain: plain)]  # type: ignore[misc]
            file, budget = plain, Budget(budget.megabytes, budget.members)
    return list(_tarred(stack.enter_context(tarfile.open(fileobj=file, mode="r:")), budget))


def _zipped(archive: zipfile.ZipFile, budget: Budget) -> Iterator[Member]:
    for entry in archive.infolist():
        name = entry.filename
        if not entry.flag_bits & 0x800:  # macOS writes UTF-8 names without saying so
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        name = _inside(name)
        budget.spend(entry.file_size)
        if entry.flag_bits & 1:
            raise LabproofError("an archive with a password")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise LabproofError(f"an archive with an unusual compression for {name!r}")
        if stat.S_ISLNK(entry.external_attr >> 16):
            with archive.open(entry) as link:
                _inside(link.read(4096).decode(errors="replace"), link=name)
        elif name and not entry.filename.endswith(("/", "\\")):
            modified = None
            with suppress(ValueError):
                modified = datetime(*entry.date_time)
            yield Member(name, partial(archive.open, entry), modified)


def _tarred(archive: tarfile.TarFile, budget: Budget) -> Iterator[Member]:
    for entry in archive:
        name = _inside(entry.name)
        if entry.size < 0:
            raise tarfile.TarError("a negative size")
        budget.spend(entry.size)
        if entry.issym():
            _inside(entry.linkname, link=name)
        elif entry.islnk():
            _inside(entry.linkname)
        elif name and entry.isfile():
            modified = datetime.fromtimestamp(entry.mtime, UTC)
            yield Member(name, partial(archive.extractfile, entry), modified)


def _inside(path: str, link: str = "") -> str:
    """`path` in its plain form. `link` is the name of the link that points to it, if one does."""
    windows = PureWindowsPath(path)  # which splits at both kinds of slash
    parts = list(PurePosixPath(link).parent.parts)
    escapes = bool(windows.anchor)
    for part in windows.parts:
        if part != "..":
            parts.append(part)
        elif link and parts:
            parts.pop()
        else:
            escapes = True
    if escapes:
        raise LabproofError(f"an archive whose {(link or path)[:200]!r} leads out of its folder")
    return "/".join(parts)


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(512)
    file.seek(0)
    return head


def _is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ")
