"""One homework's hand-ins in nbgrader's exchange."""

import secrets
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path

from labproof.autograde.options import LabProof
from labproof.autograde.watch.inbox import Offer
from labproof.autograde.watch.reply import Kind, Reply
from labproof.course.collect.collected import Collected
from labproof.course.collect.submitted_folder import SubmittedFolder
from labproof.course.collect.unpacking import unused_path, without_reserved_name
from labproof.course.exchange_accounts import account_of, end_any_dispute, note_dispute
from labproof.course.exchange_feedback import doubt_about, put_page
from labproof.course.feedback_address import REPLY_MARK, page_in_the_exchange
from labproof.course.grades.snapshot import Snapshot
from labproof.course.groups import Groups
from labproof.course.inbound import Arrival, Claim, Inbound, copy_arrival
from labproof.course.layout import SECRET_FILE
from labproof.course.uncollected import NOTICE_FILE, leave_notice
from labproof.deadlines import modified_at, utc_now
from labproof.errors import LabproofError
from labproof.proof.identity import fold

# Each new id would be a new student, with a turn and attempts of their own.
MOST_IDS_FOR_AN_ACCOUNT = 3


class ExchangeInbox:
    is_busy = False  # all is done by the time that a method returns

    def __init__(self, inbound: Inbound, homework: str, warn: Callable[[str], None]) -> None:
        self._inbound = inbound
        self._homework = homework
        self._warn = warn
        self._seen: list[Arrival] = []
        self._claims: dict[str, Claim] = {}
        self._groups = Groups()
        self._notebooks: Sequence[str] = ()
        # The ids that each account has used beside its own name, the first first.
        self._ids: dict[str, list[str]] = defaultdict(list)
        self._refused: set[Path] = set()

    def has_news(self) -> bool:
        return self._inbound.arrivals(self._homework) != self._seen

    def refresh(self, snapshot: Snapshot) -> None:
        self._seen = self._inbound.arrivals(self._homework)
        self._notebooks = list(snapshot.rows.notebooks)
        self._groups = snapshot.submissions.groups
        allowed = self._within_the_limit_of_ids(self._seen)
        known = (snapshot.enrolled, snapshot.submissions.own_names)
        self._claims = self._inbound.claims(allowed, *known)
        for student, claim in self._claims.items():
            self._follow_any_dispute(snapshot, student, claim)
            if not claim.hand_ins and (doubt := doubt_about(student, claim)):
                self._warn(f"{self._homework}: {doubt}")

    def offers(self, snapshot: Snapshot) -> list[Offer]:
        return [
            Offer(student, last.time, last.arrived, _is_collected(snapshot, student, last))
            for student, claim in self._claims.items()
            if not claim.is_disputed
            for last in claim.hand_ins[-1:]
        ]

    def collect(self, student: str, snapshot: Snapshot) -> bool:
        """Each move is one rename, so a kill leaves the old work, the new, or none to mistake."""
        layout = snapshot.layout
        arrival = self._claims[student].hand_ins[-1]
        folder = _folder_of(snapshot, student)
        with tempfile.TemporaryDirectory(dir=layout.own_folder) as scratch:
            staged = Path(scratch, "new")
            try:
                copy_arrival(arrival, staged, LabProof(config=layout.config).submission_mb)
            except (LabproofError, OSError) as error:
                leave_notice(folder.path, str(error), arrival.time)
                return isinstance(error, LabproofError)  # it is too large, and will stay so
            if (staged / NOTICE_FILE).exists():  # only we may leave one
                own_name = unused_path(staged / without_reserved_name(NOTICE_FILE))
                (staged / NOTICE_FILE).rename(own_name)
            if not arrival.secret:  # without one, `nbgrader release_feedback` stops for everyone
                (staged / SECRET_FILE).write_text(secrets.token_hex(64), encoding="utf-8")
            if folder.path.exists():
                folder.set_aside()
            folder.path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(staged, folder.path)
        return True

    def answer(self, student: str, reply: Reply, up_to: datetime = datetime.max) -> None:
        if student not in self._claims:
            return
        addresses = self._claims[student].own_address(up_to)
        # A request is not a hand-in, and only a group's members have cause to make one.
        if reply.kind is not Kind.OVER_THE_LIMIT and self._groups.group_of(student):
            addresses += self._claims[student].requested_addresses()
        for address in addresses:
            self._put(address, reply)

    def close(self) -> None:
        pass

    def _follow_any_dispute(self, snapshot: Snapshot, student: str, claim: Claim) -> None:
        folder = _folder_of(snapshot, student).path
        if claim.is_disputed and claim.hand_ins:
            cause = note_dispute(folder, student, claim.accounts, self._inbound.path)
            self._warn(f"{self._homework} of {student} is not collected: {cause}.")
        elif end_any_dispute(folder, snapshot.layout) and claim.hand_ins:
            self.collect(student, snapshot)

    def _within_the_limit_of_ids(self, arrivals: Iterable[Arrival]) -> list[Arrival]:
        instructor = account_of(self._inbound.path) if self._seen else ""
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
            f"The account {arrival.account} has used more than {MOST_IDS_FOR_AN_ACCOUNT} ids, so "
            "work under any other waits in the exchange."
        )
        self._warn(f"{self._homework}: {cause} `nbgrader collect --update` takes it.")
        self._put(arrival, Reply(self._homework, Kind.NO_SCORE, [cause, "Tell your instructor."]))

    def _put(self, address: Arrival, reply: Reply) -> None:
        page = reply.as_page()
        for notebook in address.notebooks or self._notebooks:
            path = page_in_the_exchange(self._inbound.path.parent, address.secret, notebook)
            if _should_be_written(path, page, reply):
                put_page(path, page)


def _folder_of(snapshot: Snapshot, student: str) -> SubmittedFolder:
    aside = Collected(snapshot.layout.set_aside_folder / snapshot.rows.name)
    return SubmittedFolder.of(student, snapshot.submissions, aside)


def _is_collected(snapshot: Snapshot, student: str, arrival: Arrival) -> bool:
    """Also if `nbgrader collect` took it, and an instructor has changed its time or moved it."""
    folder = _folder_of(snapshot, student)
    if not folder.path.exists():
        return snapshot.submission(student).timestamp == arrival.time
    time_there = folder.time()
    if time_there is not None and time_there >= arrival.time:
        return True
    secret = folder.path / SECRET_FILE
    return secret.is_file() and secret.read_bytes() == arrival.secret.encode() != b""


def _should_be_written(path: Path, page: bytes, reply: Reply) -> bool:
    if not path.is_file():
        return reply.kind is not Kind.PENDING  # that there is no page yet says as much
    with path.open("rb") as file:
        there = file.read(len(page) + 1)
    if there.startswith(REPLY_MARK.encode()):
        return there != page
    # The instructor has released the full feedback. That stays, until a partner hands in again.
    released = modified_at(path)
    return reply.handed_in is not None and released < reply.handed_in < utc_now()
