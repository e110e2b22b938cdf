"""One student's folder in `submitted/`, and how work from a download takes the place of its own."""

import secrets
import shutil
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import Self

from labproof.course import hand_in_times
from labproof.course.collect.collected import Collected
from labproof.course.collect.unpacking import unused_path
from labproof.course.fingerprints import content_fingerprint
from labproof.course.layout import SECRET_FILE, TIMESTAMP_FILE, Layout
from labproof.course.submissions import Submissions
from labproof.course.uncollected import leave_notice, remove_notice
from labproof.deadlines import timestamp_text
from labproof.errors import LabproofError
from labproof.files import write_atomically

# An attempt that is set aside gets a folder named by so many digits of its fingerprint.
_FOLDER_NAME_DIGITS = 12


class TimeSource(Enum):
    GIVEN = auto()  # with --times
    RECEIPT = auto()  # a timestamp.txt in a plain folder, or Canvas's time for a first pull
    ATTEMPT = auto()  # in Blackboard's file names, or Canvas's for a further attempt
    FILE_DATE = auto()
    UPPER_BOUND = auto()  # the time is unknown, and this is the latest that it can have been


@dataclass(frozen=True)
class HandIn:
    """When work was handed in. Both times are in UTC."""

    time: datetime
    source: TimeSource
    dated: datetime  # by the download itself, which tells an older download from a newer one


@dataclass(frozen=True)
class SubmittedFolder:
    layout: Layout
    assignment: str
    student: str
    name: str  # of the folder, which may differ from the student's id in case
    result: Collected

    @classmethod
    def of(cls, student: str, submissions: Submissions, result: Collected) -> Self:
        """Return the student's own folder, under the name that it has if it is there."""
        names = submissions.own_names.get(student, [student])
        name = student if student in names else names[0]
        return cls(submissions.layout, submissions.assignment, student, name, result)

    @property
    def path(self) -> Path:
        return self.layout.folder("submitted", self.name, self.assignment)

    @property
    def earlier(self) -> Path:
        """Where the student's earlier attempts are kept."""
        return self.result.aside / "earlier" / self.student

    def note(self, text: str) -> None:
        self.result.notes.append(f"{self.student}: {text}")

    def time(self) -> datetime | None:
        """Return the time of the work that is here, or None if it has none that can be read."""
        try:
            return self.layout.submitted_at(self.name, self.assignment)
        except LabproofError:
            return None

    def take(self, staged: Path, hand_in: HandIn) -> None:
        """Move `staged` here, unless the same work or later work is here."""
        if self._holds_later_work_than(hand_in.dated) and not self._holds_the_work_in(staged):
            self._keep_older(staged)
            return
        remove_notice(self.path)
        if self._holds_the_work_in(staged):
            self._correct_time(hand_in)
            self.result.unchanged.append(self.student)
            return
        # Receipts and mark come first, so that a kill cannot leave the work here without them.
        self._write_receipts(staged, hand_in)
        if self.path.exists():
            self.set_aside()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._mark(hand_in)
        shutil.move(staged, self.path)
        self.result.new.append(self.student)

    def refuse(self, cause: str, dated: datetime) -> None:
        """Record that the student's work of that date could not be collected."""
        cause = cause.removesuffix(".")
        try:
            if self._holds_later_work_than(dated):
                self.note(f"kept the later attempt. Of the one in the download, {cause}.")
                return
            leave_notice(self.path, cause)
        except (LabproofError, OSError) as error:
            cause += f". What is in {self.path} could not be kept from being graded ({error})"
        self.result.failed[self.student] = cause

    def keep_incomplete(self, staged: Path) -> None:
        """Set aside those files that could be read, of work of which some could not."""
        if any(staged.iterdir()):
            kept = _copy_into(self.result.aside / "incomplete" / self.student, staged)
            self.note(f"the files that could be read were set aside in {kept}.")

    def holds(self, work: str) -> bool:
        """Whether the files that are here have this fingerprint."""
        try:
            return self.path.exists() and content_fingerprint(self.path) == work
        except LabproofError:
            return False  # it has too many files to be listed, and that work has not

    def _holds_the_work_in(self, staged: Path) -> bool:
        return self.holds(content_fingerprint(staged))

    def _holds_later_work_than(self, dated: datetime) -> bool:
        dated_here = self._date_of_download() or self.time()
        return dated_here is not None and dated_here > dated

    def _date_of_download(self) -> datetime | None:
        return hand_in_times.date_of_download(self.layout, self.name, self.assignment)

    def _correct_time(self, hand_in: HandIn) -> None:
        """Give the work that is here the time of `hand_in`, if that is the better one."""
        time_here = self.time()
        if time_here is None:
            self.note(f"their {TIMESTAMP_FILE} in submitted/ gave no time, and was written anew.")
        if time_here is None or self._is_better(hand_in, time_here):
            self._mark(hand_in)
            self._write_receipts(self.path, hand_in)
            if hand_in.time != time_here:
                self.result.retimed.append(self.student)

    def _is_better(self, hand_in: HandIn, time_here: datetime) -> bool:
        is_bound_here = self._date_of_download() is not None
        match hand_in.source:
            case TimeSource.GIVEN:
                return True
            case TimeSource.UPPER_BOUND:
                return is_bound_here and hand_in.time < time_here
            case TimeSource.ATTEMPT:
                return is_bound_here or hand_in.time > time_here
            case _:
                return is_bound_here  # any other time here may be a person's correction

    def _keep_older(self, staged: Path) -> None:
        kept = _copy_into(self.earlier, staged)
        self.note(
            f"kept the later attempt, of {self.time()} UTC. The download's was set aside in {kept}."
            " To use that one, move their folder out of submitted/ and collect again."
        )

    def set_aside(self) -> None:
        """Move what is here to the student's earlier attempts."""
        if not any(self.path.iterdir()):
            self.path.rmdir()
            return
        self.earlier.mkdir(parents=True, exist_ok=True)
        kept = unused_path(self.earlier / "replaced")
        shutil.move(self.path, kept)
        self.note(f"what was in submitted/ was set aside in {kept}.")

    def _mark(self, hand_in: HandIn) -> None:
        if hand_in.source is TimeSource.UPPER_BOUND:
            hand_in_times.mark_upper_bound(
                self.layout, self.name, self.assignment, timestamp_text(hand_in.time), hand_in.dated
            )
        else:
            hand_in_times.mark_known(self.layout, self.name, self.assignment)

    def _write_receipts(self, folder: Path, hand_in: HandIn) -> None:
        write_atomically(folder / TIMESTAMP_FILE, timestamp_text(hand_in.time))
        if not (folder / SECRET_FILE).exists():  # release_feedback needs one
            write_atomically(folder / SECRET_FILE, secrets.token_hex(64))


def _copy_into(folder: Path, staged: Path) -> Path:
    """Return the copy, which is named by its content, so that collecting again adds no other."""
    copy = folder / content_fingerprint(staged)[:_FOLDER_NAME_DIGITS]
    shutil.copytree(staged, copy, dirs_exist_ok=True)
    return copy
