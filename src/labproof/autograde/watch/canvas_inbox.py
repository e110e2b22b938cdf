"""One homework's hand-ins in Canvas. A thread of its own does all the waiting for the network."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from labproof.autograde.watch.attempts import Attempts
from labproof.autograde.watch.inbox import HandIn
from labproof.autograde.watch.reply import Kind, Reply
from labproof.course.canvas.hand_ins import CanvasHandIn
from labproof.course.canvas.homework import CanvasHomework
from labproof.course.canvas.inbox import Downloaded
from labproof.course.canvas.outbox import MAX_COMMENT_CHARACTERS, Result
from labproof.course.canvas.transport import CanvasUnavailable
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.errors import LabproofError

SECONDS_BETWEEN_POLLS = 5.0
_SECONDS_BETWEEN_ROSTERS = 300  # with the groups and the due dates
_SECONDS_AFTER_AN_ERROR = 60
_TRIES_TO_DOWNLOAD = 3


@dataclass(frozen=True)
class _Offer:
    """A student's latest hand-in, with its files or the reason why there are none."""

    hand_in: CanvasHandIn
    downloaded: Downloaded | None = None
    problem: str = ""


class CanvasInbox:
    def __init__(self, layout: Layout, homework: str, warn: Callable[[str], None]) -> None:
        """Raises if Canvas refuses the token, or lacks the assignment."""
        self._layout = layout
        self._name = homework
        self._warn = warn
        self._canvas = CanvasHomework(layout, homework)
        self._scratch = layout.own_folder / f"watch-{homework}-downloads"
        shutil.rmtree(self._scratch, ignore_errors=True)  # what a kill has left
        self._scratch.mkdir()
        self._next_roster = 0.0
        self._failed_downloads: dict[CanvasHandIn, int] = {}
        # The thread puts a new dictionary here each time, so the watcher needs no lock to read it.
        self._offers: dict[str, _Offer] = {}
        self._seen = self._offers
        self._answerable: set[str] = set()
        self._given: dict[str, tuple[CanvasHandIn, Reply]] = {}
        self._posted: dict[str, tuple[CanvasHandIn, Reply]] = {}
        self._has_polled = False
        self._is_closed = False
        self._wake = threading.Event()
        threading.Thread(target=self._serve, daemon=True).start()

    @property
    def is_busy(self) -> bool:
        return not self._has_polled or self._given != self._posted

    def has_news(self) -> bool:
        return self._offers != self._seen

    def latest(self, snapshot: Snapshot) -> list[HandIn]:
        self._seen = self._offers
        hand_ins = [
            HandIn(student, offer.hand_in.time, is_collected=offer.hand_in.is_collected)
            for student, offer in self._seen.items()
        ]
        # What `labproof pull` has brought is for `labproof push` to answer.
        attempts = Attempts(snapshot)
        self._answerable = {
            each.student
            for each in hand_ins
            if not each.is_collected or attempts.was_collected(each)
        }
        return hand_ins

    def collect(self, hand_in: HandIn, snapshot: Snapshot) -> None:
        offer = self._seen[hand_in.student]
        if offer.downloaded:
            self._canvas.inbox.place(offer.downloaded)
        else:
            self._canvas.inbox.refuse(offer.hand_in, offer.problem)

    def answer(self, student: str, reply: Reply, up_to: datetime = datetime.max) -> None:
        if student in self._answerable and reply.kind is not Kind.PENDING:
            hand_in = self._seen[student].hand_in
            if hand_in.time <= up_to and self._given.get(student) != (hand_in, reply):
                self._given[student] = (hand_in, reply)
                self._wake.set()

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()

    def _serve(self) -> None:
        next_poll = 0.0
        while not self._is_closed:
            self._wake.clear()
            try:
                if time.monotonic() >= next_poll:
                    self._poll()
                    next_poll = time.monotonic() + SECONDS_BETWEEN_POLLS
                self._post_replies()
            except Exception as error:  # whatever it is, nothing is lost by trying again
                cause = str(error) if isinstance(error, LabproofError) else type(error).__name__
                self._warn(f"{self._name}: {cause} (Canvas is asked again in a minute.)")
                time.sleep(_SECONDS_AFTER_AN_ERROR)
            self._wake.wait(max(next_poll - time.monotonic(), 0))

    def _poll(self) -> None:
        if time.monotonic() >= self._next_roster:
            canvas = CanvasHomework(self._layout, self._name) if self._has_polled else self._canvas
            for note in canvas.store_class():
                self._warn(note)
            self._canvas = canvas
            self._next_roster = time.monotonic() + _SECONDS_BETWEEN_ROSTERS
        for hand_in in self._canvas.poll():
            earlier = self._offers.get(hand_in.student)
            if hand_in.is_collected:
                self._offer(_Offer(hand_in))
            elif earlier is None or earlier.hand_in != hand_in:
                self._download(hand_in)
        self._has_polled = True

    def _download(self, hand_in: CanvasHandIn) -> None:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            self._offer(_Offer(hand_in, self._canvas.inbox.download(hand_in, folder)))
        except LabproofError as error:
            shutil.rmtree(folder)
            if isinstance(error, CanvasUnavailable):
                raise
            tries = self._failed_downloads[hand_in] = self._failed_downloads.get(hand_in, 0) + 1
            if tries >= _TRIES_TO_DOWNLOAD:
                self._offer(_Offer(hand_in, problem=str(error)))

    def _offer(self, offer: _Offer) -> None:
        earlier = self._offers.get(offer.hand_in.student)
        if earlier and earlier.downloaded:
            with self._layout.lock():  # the watcher may be moving it
                self._offers = self._offers | {offer.hand_in.student: offer}
                shutil.rmtree(earlier.downloaded.folder.parent, ignore_errors=True)
        elif earlier != offer:
            self._offers = self._offers | {offer.hand_in.student: offer}

    def _post_replies(self) -> None:
        """One that Canvas refuses keeps no other from being posted."""
        for student, (hand_in, reply) in list(self._given.items()):
            if self._posted.get(student) == (hand_in, reply):
                continue
            try:
                self._post(hand_in, reply)
                self._posted[student] = (hand_in, reply)
            except CanvasUnavailable:
                raise
            except LabproofError as error:
                self._warn(f"{self._name}: {student} has no reply in Canvas yet. {error}")

    def _post(self, hand_in: CanvasHandIn, reply: Reply) -> None:
        grade = None
        with suppress(LabproofError):  # then the comment alone has the score
            self._canvas.refuse_if_it_takes_no_scores()
            grade = reply.grade
        text = reply.as_text()[:MAX_COMMENT_CHARACTERS]
        outcomes = self._canvas.answer(hand_in, text, grade)
        held = {student: each for student, each in outcomes.items() if each.result is Result.HELD}
        if held and grade:
            self._canvas.answer(hand_in, text)
            for student, outcome in held.items():
                self._warn(f"{self._name}: no score was posted for {student}. {outcome.reason}")
