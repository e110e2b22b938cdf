"""From a learning system's download to `submitted/`. Whatever is not used is kept aside."""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path

from labproof.course.collect.attempts import (
    StudentFile,
    are_spread_like_hand_ins,
    date_of,
)
from labproof.course.collect.collected import Collected
from labproof.course.collect.download_names import Matcher
from labproof.course.collect.downloads import Download, open_download
from labproof.course.collect.origins import Origin, Origins
from labproof.course.collect.staging import stage_latest_attempt
from labproof.course.collect.submitted_folder import HandIn, SubmittedFolder, TimeSource
from labproof.course.collect.time_sheet import GivenTime
from labproof.course.collect.unpacking import (
    unused_path,
    without_reserved_name,
    write_member,
)
from labproof.course.enrolment import enrol
from labproof.course.fingerprints import content_fingerprint
from labproof.course.grades.rows import assignment_names, connect
from labproof.course.grades.snapshot import Snapshot
from labproof.course.hand_in_times import is_upper_bound
from labproof.course.layout import TIMESTAMP_FILE, Layout, stamp_in
from labproof.course.roster import Student
from labproof.course.submissions import Submissions
from labproof.course.upkeep import adopt_earlier_results
from labproof.deadlines import find_zone, utc_now
from labproof.errors import LabproofError, unknown
from labproof.proof.files.archives import Member
from labproof.settings import COURSE_FILE


def collect_download(
    layout: Layout,
    assignment: str,
    download: Path,
    roster: Sequence[Student],
    timezone: str | None,
    times: Sequence[GivenTime] = (),
) -> Collected:
    """Enrol the roster, and put each student's latest attempt in `download` into `submitted/`."""
    zone = find_zone(timezone) if timezone else None
    result = Collected(layout.set_aside_folder / assignment)
    with layout.lock():
        with connect(layout) as connection:
            assignments = assignment_names(connection)
        if assignment not in assignments:
            raise unknown("assignment", assignment, assignments)
        students = enrol(layout, roster)
        if not students:
            raise LabproofError("The course has no students to match files to. Give --roster FILE.")
        snapshot = Snapshot.read(layout, assignment)
        adopt_earlier_results(snapshot)
        matcher = Matcher(students, assignment, snapshot.submissions.groups.all)
        collector = _Collector(
            layout=layout,
            assignment=assignment,
            notebooks=[f"{name}.ipynb" for name in snapshot.rows.notebooks],
            matcher=matcher,
            submissions=snapshot.submissions,
            due=snapshot.lateness.due,
            zone=zone,
            given_times=_times_by_student(times, matcher, result),
            result=result,
        )
        with open_download(download) as opened:
            collector.collect(opened)
    return result


def _times_by_student(
    times: Sequence[GivenTime], matcher: Matcher, result: Collected
) -> dict[str, datetime]:
    rows: dict[str, GivenTime] = {}
    for given in times:
        try:
            student = matcher.student_known_as(given.student)
        except LabproofError as error:
            result.notes.append(f"Line {given.line} of the times is not used: {error}.")
            continue
        first = rows.setdefault(student, given)
        if first.time != given.time:
            raise LabproofError(
                f"Lines {first.line} and {given.line} of the times both fit {student}. Keep the "
                "one for the work in this download."
            )
    return {student: given.time for student, given in rows.items()}


@dataclass(frozen=True)
class _Collector:
    layout: Layout
    assignment: str
    notebooks: Sequence[str]  # the file names of the assignment's
    matcher: Matcher
    submissions: Submissions  # as they were before
    due: datetime | None  # in UTC, as all times here
    zone: tzinfo | None  # of the download's times; None is this machine's
    given_times: Mapping[str, datetime]  # by student
    result: Collected

    def collect(self, download: Download) -> None:
        files_by_student = self._match(download.members)
        for name in download.skipped:
            self._skip(name, with_files=files_by_student.keys())
        self._warn_of_groups(files_by_student)
        trust_dates = self._are_dated_by_hand_in(files_by_student, download)
        for student, files in sorted(files_by_student.items()):
            folder = self._folder_of(student)
            try:
                self._collect_student(folder, files, trust_dates)
            except (LabproofError, OSError) as error:
                folder.refuse(str(error), date_of(files, self.zone))
        if without_files := sorted(self.given_times.keys() - files_by_student.keys()):
            names = ", ".join(without_files)
            self.result.notes.append(f"The download holds nothing of {names}, who have times.")

    def _folder_of(self, student: str) -> SubmittedFolder:
        return SubmittedFolder.of(student, self.submissions, self.result)

    def _skip(self, name: str, with_files: Collection[str]) -> None:
        """Report what cannot be read. If its owner has no other file, it may be their work."""
        reason = "a link to elsewhere, or not a plain file that can be read"
        self.result.unmatched[name] = f"{reason}; left where it is"
        owner = self.matcher.owner_of_folder(name)
        if owner is not None and owner not in with_files:
            now = utc_now()
            self._folder_of(owner).refuse(f"{name} is {reason}", now)

    def _match(self, members: list[Member]) -> dict[str, list[StudentFile]]:
        """Return each student's files. Those that fit nobody are kept aside."""
        files_by_student = defaultdict(list)
        for member in members:
            try:
                name = self.matcher.match(member.name)
            except LabproofError as error:
                self._keep_unmatched(member, str(error))
            else:
                files_by_student[name.student].append(StudentFile(name, member))
        return files_by_student

    def _keep_unmatched(self, member: Member, reason: str) -> None:
        try:
            kept_as = write_member(member, self.result.aside / "unmatched", member.name)
            if kept_as != member.name:
                reason += f"; kept as {kept_as}"
        except LabproofError as error:
            reason += f"; it is only in the download, since {error}"
        self.result.unmatched[member.name] = reason

    def _are_dated_by_hand_in(
        self, files_by_student: Mapping[str, list[StudentFile]], download: Download
    ) -> bool:
        """Whether the files' dates can be taken for the times at which they were handed in."""
        for files in files_by_student.values():
            for file in files:
                if file.name.from_canvas or file.member.name in download.dated_on_arrival:
                    return False
        dates = [date_of(files, self.zone) for files in files_by_student.values()]
        return are_spread_like_hand_ins(dates)

    def _collect_student(
        self, folder: SubmittedFolder, files: list[StudentFile], trust_dates: bool
    ) -> None:
        student = folder.student
        with tempfile.TemporaryDirectory(dir=self.layout.own_folder) as scratch:
            staged = Path(scratch, "new")
            latest = stage_latest_attempt(folder, files, self.notebooks, staged)
            hand_in = self._hand_in(student, latest, staged, trust_dates)
            work = content_fingerprint(staged)
            folder.take(staged, hand_in)
        self._remember_origin(folder, latest, work)
        is_unknown = is_upper_bound(self.layout, folder.name, self.assignment)
        if is_unknown and self._is_late(folder.time()):
            self.result.maybe_late.append(student)

    def _remember_origin(
        self, folder: SubmittedFolder, files: list[StudentFile], work: str
    ) -> None:
        addresses = [file.name.address for file in files if file.name.address]
        if not addresses:
            return
        origins = Origins(self.layout, self.assignment)
        before = origins.of(folder.student)
        if before is None or (before.work != work and folder.holds(work)):
            origins.remember(folder.student, Origin(addresses[0], work))

    def _warn_of_groups(self, files_by_student: Mapping[str, list[StudentFile]]) -> None:
        for student, files in sorted(files_by_student.items()):
            if name := files[0].name.unknown_group:
                self.result.notes.append(
                    f"{student}: their files are named for {name!r}, which is neither their name "
                    f"nor a group of {self.assignment}. If it is a group's work, name the groups "
                    f"in {COURSE_FILE}, or the other members get no grade for it."
                )

    def _hand_in(
        self, student: str, files: list[StudentFile], staged: Path, trust_dates: bool
    ) -> HandIn:
        """Return the time of handing in, from the best source that there is."""
        receipt = self._receipt_time(student, staged)
        dated = receipt or date_of(files, self.zone)
        on_time_in_canvas = all(file.name.on_time for file in files)
        if student in self.given_times:
            given = self.given_times[student]
            self._note_doubts(student, files, given, dated)
            return HandIn(given, TimeSource.GIVEN, dated)
        if receipt:
            return HandIn(dated, TimeSource.RECEIPT, dated)
        if any(file.name.attempt for file in files):
            return HandIn(dated, TimeSource.ATTEMPT, dated)
        if trust_dates:
            if self._is_late(dated):
                self.result.notes.append(
                    f"{student}: late by the file's own date, {dated:%Y-%m-%d %H:%M} UTC. "
                    "If that is wrong, give the time with --times."
                )
            return HandIn(dated, TimeSource.FILE_DATE, dated)
        if self.due and on_time_in_canvas:
            return HandIn(min(dated, self.due), TimeSource.UPPER_BOUND, dated)
        if files[0].name.from_canvas and not on_time_in_canvas and not self._is_late(dated):
            self.result.notes.append(
                f"{student}: late in Canvas, but not here. Check the due date and --timezone."
            )
        return HandIn(dated, TimeSource.UPPER_BOUND, dated)

    def _receipt_time(self, student: str, staged: Path) -> datetime | None:
        """Return the time in the download's `timestamp.txt`. One that holds none is renamed."""
        try:
            return stamp_in(staged)
        except LabproofError as error:
            kept = unused_path(staged / without_reserved_name(TIMESTAMP_FILE))
            (staged / TIMESTAMP_FILE).rename(kept)
            self.result.notes.append(f"{student}: {error} It was collected as {kept.name}.")
            return None

    def _note_doubts(
        self, student: str, files: list[StudentFile], given: datetime, dated: datetime
    ) -> None:
        """Say where the download speaks against a time that was given, which is used even so."""
        if self._is_late(given) and all(file.name.on_time for file in files):
            self.result.notes.append(
                f"{student}: on time in Canvas, but late by the time given. If they had longer "
                "there, run `labproof extend`."
            )
        if given > dated and all(file.name.from_system for file in files):
            self.result.notes.append(
                f"{student}: the time given is after the files' date. If they handed in again "
                "since, download again. Otherwise check --timezone."
            )

    def _is_late(self, time: datetime | None) -> bool:
        return self.due is not None and time is not None and time > self.due
