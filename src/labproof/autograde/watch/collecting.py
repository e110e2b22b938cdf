"""Which of the hand-ins on offer are collected now, and which wait."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from labproof.autograde.watch.attempts import Attempts
from labproof.autograde.watch.inbox import Inbox, Offer
from labproof.autograde.watch.troubles import Troubles
from labproof.course.grades.snapshot import Snapshot
from labproof.deadlines import local_time_text

SECONDS_BEFORE_ANOTHER_TRY = 30


@dataclass(frozen=True)
class Waiting:
    """A student's last hand-in, which is not collected yet. A result is for an earlier one."""

    holder: str
    handed_in: datetime
    last_collected: datetime
    until: datetime | None  # if it is over the day's limit; otherwise it is next


class Collector:
    def __init__(self, inboxes: Sequence[Inbox], troubles: Troubles) -> None:
        self._inboxes = inboxes
        self._troubles = troubles
        self._next_try: dict[Offer, float] = {}
        self.waiting: dict[str, Waiting] = {}  # by student

    def collect(self, snapshot: Snapshot, makes_way: Callable[[str], bool]) -> list[str]:
        """Return the holders whose folders have changed. `makes_way` says if one may have news."""
        for inbox in self._inboxes:
            inbox.refresh(snapshot)
        offers = [(offer, inbox) for inbox in self._inboxes for offer in inbox.offers(snapshot)]
        attempts = Attempts(snapshot)
        changed = []
        self.waiting = {}
        # The latest first, so that a group's last attempt of the day goes to the one that counts.
        for offer, inbox in sorted(offers, key=lambda pair: pair[0].time, reverse=True):
            if offer.is_collected or time.monotonic() < self._next_try.get(offer, 0):
                continue
            holder = snapshot.submissions.holder_of(offer.student)
            with self._troubles.of_student(snapshot.rows.name, offer.student):
                if attempts.was_collected(offer):
                    continue
                attempts.begin(offer)
                until = attempts.waits_until(offer)
                if until is None and makes_way(holder):
                    self._collect(offer, inbox, attempts, snapshot)
                    changed.append(holder)
                else:
                    if until:
                        self._say_that_it_waits(snapshot, offer.student, until)
                    last = attempts.last_collected(offer.student)
                    self.waiting[offer.student] = Waiting(holder, offer.time, last, until)
        return list(dict.fromkeys(reversed(changed)))

    def _say_that_it_waits(self, snapshot: Snapshot, student: str, until: datetime) -> None:
        when = local_time_text(until, snapshot.course.timezone)
        self._troubles.warn(
            f"{snapshot.rows.name}, {student}: over the day's attempts, and waits until {when}."
        )

    def _collect(self, offer: Offer, inbox: Inbox, attempts: Attempts, snapshot: Snapshot) -> None:
        self._next_try[offer] = time.monotonic() + SECONDS_BEFORE_ANOTHER_TRY
        if inbox.collect(offer.student, snapshot):
            attempts.finish(offer)
            del self._next_try[offer]
        has_a_roster = set(snapshot.enrolled) - set(snapshot.rows.submissions)
        if has_a_roster and offer.student not in snapshot.enrolled:
            self._troubles.warn(f"{offer.student} is not on the roster. They may have mistyped it.")
