"""Reading the exchange's `inbound/` while students write to it.

Each folder there stays its owner's, who can put a link or a pipe in the place of any file at any
moment. So a file is opened without following links, and is checked once it is open.
"""

import os
import shutil
import stat
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from nbgrader.exchange.default import Exchange
from nbgrader.utils import parse_utc

from labproof.course.exchange_accounts import Spellings, account_of, accounts_that_count
from labproof.course.feedback_address import REQUEST
from labproof.course.layout import SECRET_FILE, TIMESTAMP_FILE, Layout
from labproof.errors import LabproofError
from labproof.proof.identity import is_usable_id
from labproof.system.listing import MAX_DEPTH, MAX_ENTRIES

_MOST_RECEIPT_BYTES = 1000
_MOST_NOTEBOOKS = 20
_MOST_REQUESTS = 3  # of one student; each new folder of theirs makes one
_SECONDS_IN_A_COARSE_TIME = 3
# nbgrader writes both receipts last. Another program may write only a time.
_SECONDS_TO_SETTLE = 60


@dataclass(frozen=True)
class Arrival:
    """One whole folder in `inbound/`."""

    folder: Path
    student: str  # as they typed it
    homework: str
    is_a_request: bool  # for feedback, and no hand-in
    time: datetime  # in UTC
    arrived: datetime  # by the folder's last change, which its owner cannot put back
    account: str
    secret: str  # its feedback is found by this, and by a notebook's name
    notebooks: tuple[str, ...]


@dataclass(frozen=True)
class Claim:
    """What has come in under one student's id, the latest last, without any stranger's."""

    hand_ins: list[Arrival]
    requests: list[Arrival]  # for a group's feedback
    accounts: set[str]

    @property
    def is_disputed(self) -> bool:
        return len(self.accounts) > 1

    def own_address(self, up_to: datetime = datetime.max) -> list[Arrival]:
        """Return their last hand-in up to that time, if feedback may go to it."""
        sent = [each for each in self.hand_ins if each.time <= up_to and each.secret]
        return [] if self.is_disputed else sent[-1:]

    def requested_addresses(self) -> list[Arrival]:
        requests = [each for each in self.requests if each.secret]
        return [] if self.is_disputed else requests[-_MOST_REQUESTS:]


class Inbound:
    """A folder is read only once, and the list of them only when it may have changed."""

    def __init__(self, course_folder: Path) -> None:
        self.path = course_folder / "inbound"
        self._whole: dict[str, Arrival] = {}
        self._unfinished: set[str] = set()
        self._by_homework: dict[str, list[Arrival]] = {}
        self._listed_as_of: int | None = None

    def arrivals(self, homework: str) -> list[Arrival]:
        """Return its hand-ins and requests by time, but for those that are still being written."""
        if self._look_for_changes():
            self._by_homework = defaultdict(list)
            for arrival in sorted(self._whole.values(), key=lambda each: (each.time, each.folder)):
                self._by_homework[arrival.homework].append(arrival)
        return self._by_homework.get(homework, [])

    def _look_for_changes(self) -> bool:
        gone = self._list_anew()
        came = False
        for name in list(self._unfinished):
            if arrival := _arrival_in(self.path / name):
                self._whole[name] = arrival
                self._unfinished.remove(name)
                came = True
        return came or gone

    def _list_anew(self) -> bool:
        """Note the new names, and return whether any folder has gone."""
        changed = self.path.stat().st_mtime_ns if self.path.is_dir() else 0
        if changed == self._listed_as_of:
            return False
        # A folder's time is coarse, so it can change twice and show one.
        is_recent = abs(time.time() - changed / 1e9) < _SECONDS_IN_A_COARSE_TIME
        names = set(os.listdir(self.path)) if changed else set()
        self._listed_as_of = None if is_recent else changed
        gone = self._whole.keys() - names
        for name in gone:
            del self._whole[name]
        self._unfinished = {name for name in names - self._whole.keys() if name.count("+") >= 2}
        return bool(gone)

    def claims(
        self, arrivals: Iterable[Arrival], enrolled: Collection[str], collected: Iterable[str] = ()
    ) -> dict[str, Claim]:
        """Sort them by student, by the same rules as `nbgrader collect` has in this course."""
        spellings = Spellings(enrolled, known=[*collected, *enrolled])
        by_student = defaultdict(list)
        for arrival in arrivals:
            by_student[spellings.of(arrival.student)].append(arrival)
        instructor = account_of(self.path) if by_student else ""
        claims = {}
        for student, own in by_student.items():
            accounts = accounts_that_count(student, {each.account for each in own} - {instructor})
            counting = [each for each in own if each.account in (instructor, *accounts)]
            hand_ins = [each for each in counting if not each.is_a_request]
            requests = [each for each in counting if each.is_a_request]
            claims[student] = Claim(hand_ins, requests, accounts)
        return claims


def exchange_folder(layout: Layout) -> Path:
    """Return the course's folder in the exchange, which the first release of a homework makes."""
    root = layout.config.Exchange.get("root", Exchange.root.default_value)
    return layout.root / str(root) / layout.course_id


def copy_arrival(arrival: Arrival, target: Path, most_mb: int) -> None:
    """Copy its plain files, or raise if it is too large. Links and pipes are left out."""
    room = most_mb * 2**20
    entries = 0

    def cannot_list(error: OSError) -> None:
        raise error

    for folder, subfolders, names, descriptor in os.fwalk(arrival.folder, onerror=cannot_list):
        place = Path(folder).relative_to(arrival.folder)
        entries += len(subfolders) + len(names)
        if entries > MAX_ENTRIES or len(place.parts) > MAX_DEPTH:
            raise LabproofError(f"it has over {MAX_ENTRIES:,} files, or folders {MAX_DEPTH} deep")
        subfolders[:] = [name for name in subfolders if not Path(folder, name).is_symlink()]
        (target / place).mkdir(parents=True, exist_ok=True)
        for name in names:
            status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
            if not stat.S_ISREG(status.st_mode):
                continue
            room -= status.st_size
            if room < 0:
                raise LabproofError(f"it is over {most_mb} MB (c.LabProof.submission_mb)")
            with _open_plain_file(name, descriptor) as file:
                (target / place / name).write_bytes(file.read(status.st_size))
            if status.st_mode & stat.S_IXUSR:
                (target / place / name).chmod(0o755)
    if not target.is_dir():
        raise LabproofError("it is no folder any more")


def _arrival_in(folder: Path) -> Arrival | None:
    student, assignment, stamp, *_random = folder.name.split("+")
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        names = os.listdir(descriptor)
        secret = _receipt(SECRET_FILE, descriptor) if SECRET_FILE in names else ""
        has_its_receipts = _receipt(TIMESTAMP_FILE, descriptor) == stamp and secret
        last_change = os.fstat(descriptor).st_ctime
        has_settled = time.time() - last_change > _SECONDS_TO_SETTLE
        if not (has_its_receipts or has_settled) or not is_usable_id(student) or not stamp:
            return None
        notebooks = sorted(Path(name).stem for name in names if name.endswith(".ipynb"))
        return Arrival(
            folder=folder,
            student=student,
            homework=assignment.removesuffix(REQUEST.format("")),
            is_a_request=assignment.endswith(REQUEST.format("")),
            time=parse_utc(stamp),
            arrived=datetime.fromtimestamp(last_change, UTC).replace(tzinfo=None),
            account=account_of(folder),
            secret=secret,
            notebooks=tuple(notebooks[:_MOST_NOTEBOOKS]),
        )
    except (OSError, ValueError, OverflowError):
        return None
    finally:
        os.close(descriptor)


def _receipt(name: str, folder: int) -> str:
    with _open_plain_file(name, folder) as file:
        return file.read(_MOST_RECEIPT_BYTES).decode()


def _open_plain_file(name: str, folder: int) -> BinaryIO:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise shutil.SpecialFileError(f"{name} is no plain file")
    return os.fdopen(descriptor, "rb")
