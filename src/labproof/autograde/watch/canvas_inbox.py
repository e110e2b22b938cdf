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
from labproof.autograde.watch.inbox import Offer
from labproof.autograde.watch.reply import Kind, Reply
from labproof.course.canvas.hand_ins import CanvasHandIn
from labproof.course.canvas.homework import CanvasHomework
from labproof.course.canvas.intake import Downloaded
from labproof.course.canvas.outbox import MAX_COMMENT_CHARACTERS, Result
from labproof.course.canvas.transport import CanvasUnavailable
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.errors import LabproofError

SECONDS_BETWEEN_POLLS = 5.0
_SECONDS_BETWEEN_ROSTERS = 300  # with the groups and the due dates
SECONDS_AFTER_AN_ERROR = 60
_TRIES_TO_DOWNLOAD = 3


@dataclass(frozen=True)
class _Fetched:
    """A student's latest hand-in, with its files or the reason why there are none."""

    hand_in: CanvasHandIn
    downloaded: Downloaded | None = None
    problem: str = ""


class CanvasInbox:
    def __init__(self, layout: Layout, homework: str, warn: Callable[[str], None]) -> None:
        self._layout = layout
        self._name = homework
        self._warn = warn
        self._canvas: CanvasHomework | None = None
        self._scratch = layout.own_folder / f"watch-{homework}-downloads"
        shutil.rmtree(self._scratch, ignore_errors=True)  # what a kill has left
        self._scratch.mkdir()
        self._next_roster = 0.0
        self._unknown_users: set[int] = set()
        self._failed_downloads: dict[CanvasHandIn, tuple[int, float]] = {}  # how often, and when
        self._refused: set[CanvasHandIn] = set()
        # The thread puts a new dictionary here each time, so the watcher needs no lock to read it.
        self._fetched: dict[str, _Fetched] = {}
        self._seen = self._fetched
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
        return self._fetched != self._seen

    def refresh(self, snapshot: Snapshot) -> None:
        self._seen = self._fetched
        # What `labproof pull` has brought is for `labproof push` to answer.
        attempts = Attempts(snapshot)
        offers = self.offers(snapshot)
        self._answerable = {
            each.student for each in offers if not each.is_collected or attempts.was_begun(each)
        }

    def offers(self, snapshot: Snapshot) -> list[Offer]:
        hand_ins = [each.hand_in for each in self._seen.values()]
        return [Offer(each.student, each.time, each.time, each.is_collected) for each in hand_ins]

    def collect(self, student: str, snapshot: Snapshot) -> bool:
        assert self._canvas
        fetched = self._seen[student]
        if fetched.downloaded:
            self._canvas.intake.place(fetched.downloaded)
        elif fetched.hand_in not in self._refused:
            self._canvas.intake.refuse(fetched.hand_in, fetched.problem)
            self._refused.add(fetched.hand_in)
        return fetched.downloaded is not None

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
                time.sleep(SECONDS_AFTER_AN_ERROR)
            self._wake.wait(max(next_poll - time.monotonic(), 0))

    def _poll(self) -> None:
        if self._canvas is None or time.monotonic() >= self._next_roster:
            self._canvas = self._with_the_class_stored()
        hand_ins = self._canvas.poll()
        # Some users are never on the roster, such as Canvas's Test Student.
        newcomers = self._canvas.unknown_users - self._unknown_users
        if newcomers or self._canvas.has_new_due_dates:
            self._canvas = self._with_the_class_stored()
            self._unknown_users |= newcomers
            hand_ins = self._canvas.hand_ins()
        listed = {hand_in.student for hand_in in hand_ins}  # one who leaves a group has none
        self._fetched = {key: each for key, each in self._fetched.items() if key in listed}
        for hand_in in hand_ins:
            earlier = self._fetched.get(hand_in.student)
            if hand_in.is_collected:
                self._keep(_Fetched(hand_in))
            elif earlier is None or earlier.hand_in != hand_in or earlier.problem:
                self._download(self._canvas, hand_in)
                self._post_replies()  # which need not wait for a whole class's downloads
        self._has_polled = True

    def _with_the_class_stored(self) -> CanvasHomework:
        canvas = CanvasHomework(self._layout, self._name)
        for note in canvas.store_class():
            self._warn(note)
        self._next_roster = time.monotonic() + _SECONDS_BETWEEN_ROSTERS
        return canvas

    def _download(self, canvas: CanvasHomework, hand_in: CanvasHandIn) -> None:
        """After a few failures the work is said to be lacking, and is still tried now and then."""
        tries, last_try = self._failed_downloads.get(hand_in, (0, 0.0))
        if tries >= _TRIES_TO_DOWNLOAD and time.monotonic() < last_try + SECONDS_AFTER_AN_ERROR:
            return
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            self._keep(_Fetched(hand_in, canvas.intake.download(hand_in, folder)))
        except (LabproofError, OSError) as error:
            shutil.rmtree(folder)
            if isinstance(error, CanvasUnavailable):
                raise
            self._failed_downloads[hand_in] = (tries + 1, time.monotonic())
            if tries + 1 >= _TRIES_TO_DOWNLOAD:
                self._keep(_Fetched(hand_in, problem=str(error)))

    def _keep(self, fetched: _Fetched) -> None:
        earlier = self._fetched.get(fetched.hand_in.student)
        if earlier and earlier.downloaded:
            with self._layout.lock():  # the watcher may be moving it
                self._fetched = self._fetched | {fetched.hand_in.student: fetched}
                shutil.rmtree(earlier.downloaded.folder.parent, ignore_errors=True)
        elif earlier != fetched:
            self._fetched = self._fetched | {fetched.hand_in.student: fetched}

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
        assert self._canvas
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
