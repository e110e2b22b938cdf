"""What the watcher needs of a place where students hand in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from labproof.autograde.watch.reply import Reply
from labproof.course.grades.snapshot import Snapshot


@dataclass(frozen=True)
class Offer:
    """A student's last hand-in. Both times are in UTC."""

    student: str
    time: datetime  # that decides lateness
    arrived: datetime  # by a clock that the student cannot put back
    is_collected: bool  # by whatever command; or there is later work


class Inbox(Protocol):
    """One homework's. No method waits for a network, and the caller holds the course's lock."""

    @property
    def is_busy(self) -> bool:
        """Whether it has yet to look for hand-ins, or to deliver a reply."""

    def has_news(self) -> bool:
        """Whether anything has come since the last `refresh`. This one needs no lock."""

    def refresh(self, snapshot: Snapshot) -> None:
        """Take in what has come, for the three methods below."""

    def offers(self, snapshot: Snapshot) -> Sequence[Offer]: ...

    def collect(self, student: str, snapshot: Snapshot) -> bool:
        """Put their offer in `submitted/`, or else a notice. Return False to be asked again."""

    def answer(self, student: str, reply: Reply, up_to: datetime = datetime.max) -> None:
        """Give this reply to the student's last hand-in up to that time, unless it has it."""

    def close(self) -> None: ...
