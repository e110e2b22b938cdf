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
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath, PureWindowsPath
from typing import IO, Any, cast

from labproof.errors import LabproofError

HEAD_BYTES = 512  # enough of a file's start to tell its kind
# What the standard library raises for a damaged, encrypted or unsupported archive.
DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    OverflowError,
)

_MIB = 2**20
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ENCRYPTED_FLAG = 0x1
_ZIP_UTF8_FLAG = 0x800
_TAR_SIGNATURES = (b"ustar\0", b"ustar ")
_TAR_SIGNATURE_OFFSET = 257
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file, mode="rb"),
    b"BZh9": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
_MAX_LINK_BYTES = 4096
_CLUTTER = ("__MACOSX", "__pycache__", ".ipynb_checkpoints", ".git", ".DS_Store", "Thumbs.db")


@dataclass
class Budget:
    """Counts what has been unpacked against two limits. Archives within archives share one."""

    megabytes: int = 1024
    members: int = 20_000
    _bytes_used: int = field(default=0, init=False)
    _members_used: int = field(default=0, init=False)

    def spend(self, size: int, members: int = 1) -> None:
        """Count `size` more bytes in `members` more files, and raise if that passes a limit."""
        self._bytes_used += size
        self._members_used += members
        if self._bytes_used > self.megabytes * _MIB:
            raise LabproofError(f"an archive that unpacks to over {self.megabytes} MiB")
        if self._members_used > self.members:
            raise LabproofError(f"an archive of over {self.members:,} files")


@dataclass(frozen=True)
class Member:
    """One plain file in an archive."""

    name: str
    open: Callable[[], IO[Any]]  # of bytes, which mypy cannot tell of partial(path.open, "rb")
    modified: datetime | None = None  # without a zone where the archive gives none


def is_archive(head: bytes) -> bool:
    """Tell from a file's first `HEAD_BYTES` whether it is a zip, a tar or a compressed file."""
    is_compressed = head.startswith(tuple(_DECOMPRESSORS))
    return is_compressed or head.startswith(_ZIP_SIGNATURES) or _is_tar(head)


@contextmanager
def members(file: IO[bytes], name: str, budget: Budget) -> Iterator[list[Member]]:
    """Open an archive and give its plain files.

    If one of them is unsafe, `LabproofError` refuses the whole archive before any is read.
    """
    with ExitStack() as stack:
        try:
            listed = _list_members(file, name, budget, stack)
        except DAMAGE as error:
            raise LabproofError(f"a damaged archive ({error})") from error
        yield [member for member in listed if not is_clutter(member.name)]


def is_clutter(name: str) -> bool:
    """Tell whether a path is one of those that systems and editors leave in folders."""
    return any(part in _CLUTTER or part.startswith("._") for part in PurePosixPath(name).parts)


def _list_members(file: IO[bytes], name: str, budget: Budget, stack: ExitStack) -> list[Member]:
    """Return the members, which can be opened until `stack` closes."""
    head = _head(file)
    if head.startswith(_ZIP_SIGNATURES):
        return list(_zip_members(stack.enter_context(zipfile.ZipFile(file)), budget))
    if not head.startswith(tuple(_DECOMPRESSORS)):
        return list(_tar_members(stack.enter_context(_open_tar(file)), budget))

    plain = stack.enter_context(_decompressed(file, budget))
    if not _is_tar(_head(plain)):
        return [Member(PurePosixPath(name).stem, open=lambda: plain)]
    # Its bytes were counted as they were decompressed, and must not be counted twice.
    own_budget = Budget(megabytes=budget.megabytes, members=budget.members)
    return list(_tar_members(stack.enter_context(_open_tar(plain)), own_budget))


@contextmanager
def _decompressed(file: IO[bytes], budget: Budget) -> Iterator[IO[bytes]]:
    """Give a temporary file with the content of a gzip, bzip2 or xz file."""
    head = _head(file)
    signature = next(each for each in _DECOMPRESSORS if head.startswith(each))
    # To disk first: a tar header may claim any size, and tarfile would read all of it.
    with tempfile.TemporaryFile() as plain:
        with _DECOMPRESSORS[signature](file) as packed:
            while chunk := packed.read(_MIB):
                budget.spend(len(chunk), members=0)
                plain.write(chunk)
        yield plain


def _zip_members(archive: zipfile.ZipFile, budget: Budget) -> Iterator[Member]:
    for entry in archive.infolist():
        name = _checked_name(_zip_name(entry))
        budget.spend(entry.file_size)
        if entry.flag_bits & _ZIP_ENCRYPTED_FLAG:
            raise LabproofError("an archive with a password")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise LabproofError(f"an archive with an unusual compression for {name!r}")
        unix_mode = entry.external_attr >> 16
        is_folder = entry.filename.endswith(("/", "\\"))
        if stat.S_ISLNK(unix_mode):
            with archive.open(entry) as link:
                _check_link(name, target=link.read(_MAX_LINK_BYTES).decode(errors="replace"))
        elif name and not is_folder:
            yield Member(name, open=partial(archive.open, entry), modified=_zip_time(entry))


def _zip_name(entry: zipfile.ZipInfo) -> str:
    if entry.flag_bits & _ZIP_UTF8_FLAG:
        return entry.filename
    try:
        return entry.filename.encode("cp437").decode()  # macOS writes UTF-8 without the flag
    except UnicodeError:
        return entry.filename


def _zip_time(entry: zipfile.ZipInfo) -> datetime | None:
    try:
        return datetime(*entry.date_time)
    except ValueError:
        return None


def _open_tar(file: IO[bytes]) -> tarfile.TarFile:
    return tarfile.open(fileobj=file, mode="r:")  # the colon forbids any more decompression


def _tar_members(archive: tarfile.TarFile, budget: Budget) -> Iterator[Member]:
    def open_entry(entry: tarfile.TarInfo) -> IO[bytes]:
        return cast(IO[bytes], archive.extractfile(entry))  # never None for a plain file

    for entry in archive:
        name = _checked_name(entry.name)
        if entry.size < 0:
            raise tarfile.TarError("a negative size")
        budget.spend(entry.size)
        if entry.issym():
            _check_link(name, target=entry.linkname)
        elif entry.islnk():
            _checked_name(entry.linkname)
        elif name and entry.isfile():
            modified = datetime.fromtimestamp(entry.mtime, UTC)
            yield Member(name, open=partial(open_entry, entry), modified=modified)


def _checked_name(name: str) -> str:
    """Return a member's name with forward slashes, or raise if it could lead out."""
    path = PureWindowsPath(name)  # which splits at both kinds of slash
    if path.anchor or ".." in path.parts:
        raise _leads_out(name)
    return "/".join(path.parts)


def _check_link(name: str, target: str) -> None:
    """Raise if the symbolic link called `name` points out of the archive."""
    path = PureWindowsPath(target)
    if path.anchor:
        raise _leads_out(name or target)
    depth = len(PurePosixPath(name).parent.parts)
    for part in path.parts:
        if part == "..":
            depth -= 1
        else:
            depth += 1
        if depth < 0:
            raise _leads_out(name or target)


def _leads_out(name: str) -> LabproofError:
    return LabproofError(f"an archive whose {name[:200]!r} leads out of its folder")


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return head


def _is_tar(head: bytes) -> bool:
    return head.startswith(_TAR_SIGNATURES, _TAR_SIGNATURE_OFFSET)
