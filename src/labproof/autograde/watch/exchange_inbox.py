"""One homework's hand-ins in nbgrader's exchange."""

import errno
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from labproof.autograde.options import LabProof
from labproof.autograde.watch.inbox import HandIn
from labproof.autograde.watch.reply import Kind, Reply
from labproof.course.collect.unpacking import unused_path
from labproof.course.exchange_accounts import end_any_dispute, note_dispute, owner_of
from labproof.course.exchange_feedback import own_address, put_page, requests_in
from labproof.course.feedback_address import REPLY_MARK, REQUEST, page_in_the_exchange
from labproof.course.grades.snapshot import Snapshot
from labproof.course.groups import Groups
from labproof.course.inbound import Arrival, Claim, Inbound, copy_arrival
from labproof.course.layout import stamp_in
from labproof.course.uncollected import NOTICE_FILE, leave_notice
from labproof.deadlines import utc_now
from labproof.errors import LabproofError
from labproof.proof.identity import fold

# Each new id would be a new student, with a turn and attempts of their own.
MOST_IDS_FOR_AN_ACCOUNT = 3


class ExchangeInbox:
    is_busy = False  # all is done by the time that a method returns

    def __init__(self, course_folder: Path, homework: str, warn: Callable[[str], None]) -> None:
        self._folder = course_folder
        self._homework = homework
        self._warn = warn
        self._inbound = Inbound(course_folder)
        self._seen: list[Arrival] = []
        self._hand_ins: dict[str, Claim] = {}
        self._with_requests: dict[str, Claim] = {}
        self._groups = Groups()
        self._notebooks: Sequence[str] = ()
        # The ids that each account has used beside its own name, the first first.
        self._ids: dict[str, list[str]] = defaultdict(list)
        self._refused: set[Path] = set()

    def has_news(self) -> bool:
        return self._read() != self._seen

    def latest(self, snapshot: Snapshot) -> list[HandIn]:
        self._seen = self._read()
        self._notebooks = list(snapshot.rows.notebooks)
        self._groups = snapshot.submissions.groups
        known = (snapshot.enrolled, snapshot.submissions.own_names)
        requests = [each for each in self._seen if each.assignment != self._homework]
        work = self._within_the_limit_of_ids(
            each for each in self._seen if each.assignment == self._homework
        )
        self._hand_ins = self._inbound.claims(work, *known)
        self._with_requests = self._inbound.claims([*work, *requests], *known)
        hand_ins = []
        for student, claim in self._hand_ins.items():
            folder = self._submitted_folder(snapshot, student)
            hand_in = HandIn(student, claim.arrivals[-1].time, is_collected=True)
            if len(claim.accounts) > 1:
                cause = note_dispute(folder, student, claim.accounts, self._inbound.path)
                self._warn(f"{self._homework} of {student} is not collected: {cause}.")
            elif end_any_dispute(folder, snapshot.layout):
                self.collect(hand_in, snapshot)
            elif not _holds(folder, claim.arrivals[-1]):
                hand_in = HandIn(student, hand_in.time, is_collected=False)
            hand_ins.append(hand_in)
        return hand_ins

    def collect(self, hand_in: HandIn, snapshot: Snapshot) -> None:
        """Each move is one rename, so a kill leaves the old work, the new, or none to mistake."""
        layout = snapshot.layout
        arrival = self._hand_ins[hand_in.student].arrivals[-1]
        folder = self._submitted_folder(snapshot, hand_in.student)
        with tempfile.TemporaryDirectory(dir=layout.own_folder) as scratch:
            staged = Path(scratch, "new")
            try:
                copy_arrival(arrival, staged, LabProof(config=layout.config).submission_mb)
            except (LabproofError, OSError) as error:
                if not _is_about_the_hand_in(error):
                    raise
                leave_notice(folder, str(error))
                return
            (staged / NOTICE_FILE).unlink(missing_ok=True)  # only we may leave one
            if folder.exists():
                earlier = layout.set_aside_folder / self._homework / "earlier" / hand_in.student
                earlier.mkdir(parents=True, exist_ok=True)
                shutil.move(folder, unused_path(earlier / "replaced"))
            folder.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(staged, folder)

    def answer(self, student: str, reply: Reply, up_to: datetime = datetime.max) -> None:
        addresses = own_address(self._hand_ins.get(student), up_to)
        # A request is not a hand-in, and only a group's members have cause to make one.
        if reply.kind is not Kind.OVER_THE_LIMIT and self._groups.group_of(student):
            addresses += requests_in(self._with_requests.get(student))
        for address in addresses:
            self._put(address, reply)

    def close(self) -> None:
        pass

    def _read(self) -> list[Arrival]:
        requests = self._inbound.arrivals(REQUEST.format(self._homework))
        return [*self._inbound.arrivals(self._homework), *requests]

    def _submitted_folder(self, snapshot: Snapshot, student: str) -> Path:
        names = snapshot.submissions.own_names.get(student, [student])
        name = student if student in names else names[0]
        return snapshot.layout.folder("submitted", name, self._homework)

    def _within_the_limit_of_ids(self, arrivals: Iterable[Arrival]) -> list[Arrival]:
        instructor = owner_of(self._inbound.path) if self._seen else ""
        allowed = []
        for arrival in arrivals:
            ids, typed = self._ids[arrival.account], fold(arrival.student)
            if arrival.account == instructor or typed in (fold(arrival.account), *ids):
                allowed.append(arrival)
            elif len(ids) < MOST_IDS_FOR_AN_ACCOUNT:
                ids.append(typed)
                allowed.append(arrival)
            elif arrival.folder not in self._refused:
                self._refuse(arrival)
        return allowed

    def _refuse(self, arrival: Arrival) -> None:
        self._refused.add(arrival.folder)
        cause = (
            f"The account {arrival.account} has handed in under more than "
            f"{MOST_IDS_FOR_AN_ACCOUNT} ids, so work under any other waits in the exchange."
        )
        self._warn(f"{self._homework}: {cause} `nbgrader collect --update` takes it.")
        self._put(arrival, Reply(self._homework, Kind.NO_SCORE, [cause, "Tell your instructor."]))

    def _put(self, address: Arrival, reply: Reply) -> None:
        page = reply.as_page()
        for notebook in address.notebooks or self._notebooks:
            path = page_in_the_exchange(self._folder, address.secret, notebook)
            if _should_be_written(path, page, reply):
                put_page(path, page)


def _should_be_written(path: Path, page: bytes, reply: Reply) -> bool:
    if not path.is_file():
        return reply.kind is not Kind.PENDING  # that there is no page yet says as much
    with path.open("rb") as file:
        there = file.read(len(page) + 1)
    if there.startswith(REPLY_MARK.encode()):
        return there != page
    # The instructor has released the full feedback. That stays, until a partner hands in again.
    released = datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None)
    return reply.handed_in is not None and released < reply.handed_in < utc_now()


def _holds(folder: Path, arrival: Arrival) -> bool:
    try:
        time_there = stamp_in(folder)
    except LabproofError:
        return False
    return time_there is not None and time_there >= arrival.time


def _is_about_the_hand_in(error: Exception) -> bool:
    """A full disk is no fault of the student's, and the next step tries again."""
    return not isinstance(error, OSError) or error.errno not in (errno.ENOSPC, errno.EDQUOT)
