"""From a learning system's download to `submitted/`. Whatever is not used is kept aside."""

import hashlib
import secrets
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import partial
from pathlib import Path

from nbgrader.api import Gradebook

from labproof.course.download_names import Matcher, Owned, first_version
from labproof.course.enrolment import enrol
from labproof.course.layout import RECEIPTS, Layout, stamp_in
from labproof.course.records import Records
from labproof.course.roster import Student
from labproof.deadlines import find_zone
from labproof.errors import LabproofError, unknown
from labproof.proof.files import archives
from labproof.proof.files.archives import Budget, Member
from labproof.system.listing import list_files

MAX_DOWNLOAD_MB = 8192
MAX_DOWNLOAD_FILES = 200_000

_Files = list[tuple[Owned, Member]]


@dataclass
class Collected:
    aside: Path  # where unmatched files and earlier attempts are kept
    new: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    unmatched: dict[str, str] = field(default_factory=dict)  # the reason, by file
    notes: list[str] = field(default_factory=list)


def collect_download(
    layout: Layout, assignment: str, download: Path, roster: Sequence[Student], timezone: str | None
) -> Collected:
    zone = find_zone(timezone) if timezone else None
    with layout.lock(), Gradebook(layout.existing_db_url(), layout.course_id) as book:
        dues = {each.name: each.duedate for each in book.assignments}
        if assignment not in dues:
            raise unknown("assignment", assignment, dues)
        if not (students := enrol(book, roster)):
            raise LabproofError("The course has no students to match files to. Give --roster FILE.")
        result = Collected(layout.own_folder / "set-aside" / assignment)
        _Collector(layout, assignment, students, dues[assignment], zone, result).collect(download)
    return result


@dataclass(frozen=True)
class _Collector:
    layout: Layout
    assignment: str
    students: Sequence[Student]
    due: datetime | None  # in UTC, as all times here
    zone: tzinfo | None  # of the download's times; None is this machine's
    result: Collected

    def collect(self, download: Path) -> None:
        matcher = Matcher(self.students, self.assignment)
        attempts: dict[str, dict[datetime, _Files]] = defaultdict(lambda: defaultdict(list))
        with self._members(download) as members:
            for member in members:
                try:
                    owned = matcher.match(member.name)
                except LabproofError as error:
                    self.result.unmatched[member.name] = str(error)
                    _write(member, self.result.aside / "unmatched" / member.name)
                else:
                    attempts[owned.student][owned.attempt or datetime.min].append((owned, member))
            for student, by_time in sorted(attempts.items()):
                *earlier, latest = (by_time[time] for time in sorted(by_time))
                latest, outdated = _latest_versions(latest)
                for _, member in outdated + [pair for files in earlier for pair in files]:
                    _write(member, self.result.aside / "earlier" / student / member.name)
                with tempfile.TemporaryDirectory(dir=self.layout.own_folder) as scratch:
                    self._take(student, latest, Path(scratch, "new"))

    def _take(self, student: str, files: _Files, stage: Path) -> None:
        for owned, member in files:
            # A time that a student sent in is no receipt.
            forged = owned.from_system and owned.file in RECEIPTS
            self._unpack_notebooks(
                student, _write(member, stage / f"{'own-' * forged}{owned.file}", beside=True)
            )
        time = stamp_in(stage) or self._time(student, files)
        target = self.layout.folder("submitted", student, self.assignment)
        if target.exists():
            old, new = _content(target), _content(stage)
            before = self.layout.submitted_at(student, self.assignment)
            is_dated = bool(files[0][0].attempt)
            if old == new and not (is_dated and before and time > before):
                self.result.unchanged.append(student)
                return
            if before and time < before:
                self._set_aside(stage, student, new)
                self.result.notes.append(f"{student}: kept the later attempt, of {before} UTC.")
                return
        (stage / "timestamp.txt").write_text(f"{time:%Y-%m-%d %H:%M:%S.%f} UTC")
        if not (stage / "submission_secret.txt").exists():  # release_feedback needs one
            (stage / "submission_secret.txt").write_text(secrets.token_hex(64))
        if target.exists():
            Records(self.layout, self.assignment).reset(student)
            self._set_aside(target, student, old)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(stage, target)
        self.result.new.append(student)

    def _time(self, student: str, files: _Files) -> datetime:
        local = max(owned.attempt or member.modified or datetime.now() for owned, member in files)
        time = local.replace(tzinfo=local.tzinfo or self.zone).astimezone(UTC).replace(tzinfo=None)
        if self.due and time > self.due and not files[0][0].attempt:
            if all(owned.on_time for owned, _ in files):
                return self.due
            self.result.notes.append(
                f"{student}: counted as late by the file's own date, {time:%Y-%m-%d %H:%M} UTC, "
                "which may be the download's. If so, correct their timestamp.txt."
            )
        return time

    def _unpack_notebooks(self, student: str, path: Path) -> None:
        """The grader reads a proof inside an archive, but can run only a notebook outside one."""
        with path.open("rb") as file:
            if not archives.is_archive(file.read(512)):
                return
            try:
                with archives.members(file, path.name, Budget()) as members:
                    if any(member.name.endswith(".ipynb") for member in members):
                        tops = {member.name.partition("/")[0] for member in members}
                        for member in members:
                            name = member.name.partition("/")[2] if len(tops) == 1 else ""
                            if (name := name or member.name) not in RECEIPTS:
                                _write(member, path.parent / name, beside=True)
            except LabproofError as error:
                self.result.notes.append(f"{student}: {path.name} was left packed. It is {error}.")

    def _set_aside(self, folder: Path, student: str, content: str) -> None:
        target = self.result.aside / "earlier" / student / content[:12]
        shutil.copytree(folder, target, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(folder)

    @contextmanager
    def _members(self, download: Path) -> Iterator[list[Member]]:
        if download.is_dir():
            listing = list_files(download, most=MAX_DOWNLOAD_FILES)
            reason = "a link to elsewhere, or not a plain file; left where it is"
            self.result.unmatched |= dict.fromkeys(listing.skipped, reason)
            paths = {
                name: download / name for name in listing.sizes if not archives.is_clutter(name)
            }
            yield [
                Member(
                    name,
                    partial(path.open, "rb"),
                    datetime.fromtimestamp(path.stat().st_mtime, UTC),
                )
                for name, path in paths.items()
            ]
            return
        budget = Budget(MAX_DOWNLOAD_MB, MAX_DOWNLOAD_FILES)
        try:
            with (
                download.open("rb") as file,
                archives.members(file, download.name, budget) as found,
            ):
                yield found
        except LabproofError as error:
            raise LabproofError(
                f"Collection stopped at {download}: {error}. Download it again, or unpack what you "
                "trust and give that folder."
            ) from error


def _latest_versions(files: _Files) -> tuple[_Files, _Files]:
    """Those to grade, and those that a later version of the same file replaces."""
    newest: dict[str, int] = defaultdict(int)
    for owned, _ in files:
        newest[first_version(owned.file)] = max(newest[first_version(owned.file)], owned.version)
    # Only a notebook can be graded twice over; shot-1.png and shot-2.png may both be meant.
    outdated = [
        (owned, member)
        for owned, member in files
        if owned.file.endswith(".ipynb") and owned.version < newest[first_version(owned.file)]
    ]
    return [pair for pair in files if pair not in outdated], outdated


def _write(member: Member, path: Path, beside: bool = False) -> Path:
    """With `beside`, a file that is already there stays, and this one gets a number."""
    wanted, number = path, 1
    while beside and path.exists():
        number += 1
        path = wanted.with_stem(f"{wanted.stem} ({number})")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with member.open() as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
    except archives.DAMAGE as error:
        raise LabproofError(f"damaged at {member.name!r} ({error})") from error
    return path


def _content(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in sorted(set(list_files(folder).sizes) - set(RECEIPTS)):
        with (folder / name).open("rb") as file:
            digest.update(ascii(name).encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
