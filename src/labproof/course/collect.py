"""From a learning system's download to `submitted/`. Whatever is not used is kept aside."""

import secrets
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from nbgrader.api import Gradebook

from labproof.course.download_names import MatchedName, Matcher, first_version
from labproof.course.downloads import (
    open_download,
    unpack_if_it_holds_a_notebook,
    unused_path,
    write_member,
)
from labproof.course.enrolment import enrol
from labproof.course.fingerprints import content_fingerprint
from labproof.course.layout import RECEIPTS, SECRET_FILE, TIMESTAMP_FILE, Layout, stamp_in
from labproof.course.records import Records
from labproof.course.roster import Student
from labproof.deadlines import find_zone
from labproof.errors import LabproofError, unknown
from labproof.proof.files.archives import Member

# An attempt that is set aside gets a folder named by so many digits of its fingerprint.
_FOLDER_NAME_DIGITS = 12


@dataclass
class Collected:
    """What one collection did, filled in as it goes."""

    aside: Path  # where unmatched files and earlier attempts are kept
    new: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    unmatched: dict[str, str] = field(default_factory=dict)  # the reason, by file
    notes: list[str] = field(default_factory=list)


def collect_download(
    layout: Layout, assignment: str, download: Path, roster: Sequence[Student], timezone: str | None
) -> Collected:
    """Enrol the roster, and put each student's latest attempt in `download` into `submitted/`."""
    zone = find_zone(timezone) if timezone else None
    with layout.lock(), Gradebook(layout.existing_db_url(), layout.course_id) as book:
        due_dates = {each.name: each.duedate for each in book.assignments}
        if assignment not in due_dates:
            raise unknown("assignment", assignment, due_dates)
        students = enrol(book, roster)
        if not students:
            raise LabproofError("The course has no students to match files to. Give --roster FILE.")
        collector = _Collector(
            layout=layout,
            assignment=assignment,
            matcher=Matcher(students, assignment),
            due=due_dates[assignment],
            zone=zone,
            result=Collected(layout.set_aside_folder / assignment),
        )
        collector.collect(download)
    return collector.result


@dataclass(frozen=True)
class _StudentFile:
    name: MatchedName
    member: Member


@dataclass(frozen=True)
class _Collector:
    layout: Layout
    assignment: str
    matcher: Matcher
    due: datetime | None  # in UTC, as all times here
    zone: tzinfo | None  # of the download's times; None is this machine's
    result: Collected

    def collect(self, path: Path) -> None:
        with open_download(path) as download:
            for name in download.skipped:
                reason = "a link to elsewhere, or not a plain file; left where it is"
                self.result.unmatched[name] = reason
            files_by_student = self._match(download.members)
            for student in sorted(files_by_student):
                self._collect_student(student, files_by_student[student])

    def _match(self, members: list[Member]) -> dict[str, list[_StudentFile]]:
        """Return each student's files. Those that fit nobody are kept aside."""
        files_by_student = defaultdict(list)
        for member in members:
            try:
                name = self.matcher.match(member.name)
            except LabproofError as error:
                self.result.unmatched[member.name] = str(error)
                write_member(member, self.result.aside / "unmatched" / member.name)
            else:
                files_by_student[name.student].append(_StudentFile(name, member))
        return files_by_student

    def _collect_student(self, student: str, files: list[_StudentFile]) -> None:
        latest = _without_replaced_notebooks(_last_attempt(files))
        used = set(latest)
        for file in files:
            if file not in used:
                write_member(file.member, self._earlier_folder(student) / file.member.name)
        with tempfile.TemporaryDirectory(dir=self.layout.own_folder) as scratch:
            staged = Path(scratch, "new")
            self._stage(student, latest, staged)
            self._submit(student, latest, staged)

    def _stage(self, student: str, files: list[_StudentFile], staged: Path) -> None:
        """Write the files as they would lie in `submitted/`."""
        for file in files:
            name = file.name.file
            if file.name.from_system and name in RECEIPTS:
                name = f"own-{name}"  # a time that a student sent in is no receipt
            path = unused_path(staged / name)
            write_member(file.member, path)
            try:
                unpack_if_it_holds_a_notebook(path)
            except LabproofError as error:
                self.result.notes.append(f"{student}: {path.name} was left packed. It is {error}.")

    def _submit(self, student: str, files: list[_StudentFile], staged: Path) -> None:
        """Move `staged` into `submitted/`, unless the same work or later work is there."""
        time = stamp_in(staged) or self._time_handed_in(student, files)
        target = self.layout.folder("submitted", student, self.assignment)
        if target.exists():
            time_before = self.layout.submitted_at(student, self.assignment)
            is_later_attempt = _names_give_the_time(files) and time_before and time > time_before
            if content_fingerprint(target) == content_fingerprint(staged) and not is_later_attempt:
                self.result.unchanged.append(student)
                return
            if time_before and time < time_before:
                self._set_aside(staged, student)
                self.result.notes.append(
                    f"{student}: kept the later attempt, of {time_before} UTC."
                )
                return
        _write_receipts(staged, time)
        if target.exists():
            Records(self.layout, self.assignment).reset(student)
            self._set_aside(target, student)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staged, target)
        self.result.new.append(student)

    def _time_handed_in(self, student: str, files: list[_StudentFile]) -> datetime:
        latest = max(file.name.attempt or file.member.modified or datetime.now() for file in files)
        if latest.tzinfo is None:
            latest = latest.replace(tzinfo=self.zone)
        time = latest.astimezone(UTC).replace(tzinfo=None)
        if self.due and time > self.due and not _names_give_the_time(files):
            if all(file.name.on_time for file in files):
                return self.due
            self.result.notes.append(
                f"{student}: counted as late by the file's own date, {time:%Y-%m-%d %H:%M} UTC, "
                "which may be the download's. If so, correct their timestamp.txt."
            )
        return time

    def _set_aside(self, folder: Path, student: str) -> None:
        target = self._earlier_folder(student) / content_fingerprint(folder)[:_FOLDER_NAME_DIGITS]
        shutil.copytree(folder, target, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(folder)

    def _earlier_folder(self, student: str) -> Path:
        return self.result.aside / "earlier" / student


def _last_attempt(files: list[_StudentFile]) -> list[_StudentFile]:
    """Return the files of the latest attempt. Those whose names give no time count as the first."""
    last = max((file.name.attempt for file in files if file.name.attempt), default=None)
    return [file for file in files if file.name.attempt == last]


def _names_give_the_time(attempt: list[_StudentFile]) -> bool:
    return any(file.name.attempt for file in attempt)


def _without_replaced_notebooks(files: list[_StudentFile]) -> list[_StudentFile]:
    """Leave out each notebook that has a later version.

    Other files all stay, since shot-1.png and shot-2.png may both be meant.
    """
    newest: dict[str, int] = defaultdict(int)
    for file in files:
        original = first_version(file.name.file)
        newest[original] = max(newest[original], file.name.version)

    def is_replaced(name: MatchedName) -> bool:
        return name.file.endswith(".ipynb") and name.version < newest[first_version(name.file)]

    return [file for file in files if not is_replaced(file.name)]


def _write_receipts(folder: Path, time: datetime) -> None:
    (folder / TIMESTAMP_FILE).write_text(f"{time:%Y-%m-%d %H:%M:%S.%f} UTC")
    if not (folder / SECRET_FILE).exists():  # release_feedback needs one
        (folder / SECRET_FILE).write_text(secrets.token_hex(64))
