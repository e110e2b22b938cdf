"""What the watcher needs of a place where students hand in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from labproof.autograde.watch.reply import Reply
from labproof.course.grades.snapshot import Snapshot


@dataclass(frozen=True)
class HandIn:
    student: str
    time: datetime  # in UTC
    is_collected: bool  # `submitted/` holds this work, or later work


class Inbox(Protocol):
    """One homework's. No method waits for a network."""

    @property
    def is_busy(self) -> bool:
        """Whether it has yet to look for hand-ins, or to deliver a reply."""

    def has_news(self) -> bool:
        """Whether anything has come since `latest` was last asked."""

    def latest(self, snapshot: Snapshot) -> Sequence[HandIn]:
        """Return each student's last hand-in. The caller holds the course's lock."""

    def collect(self, hand_in: HandIn, snapshot: Snapshot) -> None:
        """Put it in `submitted/`. The caller holds the course's lock."""

    def answer(self, student: str, reply: Reply, up_to: datetime = datetime.max) -> None:
        """Give this reply to the student's last hand-in up to that time, unless it has it."""

    def close(self) -> None: ...
