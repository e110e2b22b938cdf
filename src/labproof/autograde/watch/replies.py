"""Sending each student the reply that they should have now."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from labproof.autograde.watch.collecting import Waiting
from labproof.autograde.watch.inbox import Inbox
from labproof.autograde.watch.reply import Reply, over_the_limit, reply_to, shown_to
from labproof.autograde.watch.troubles import Troubles
from labproof.course.grades.grade import grade_of
from labproof.course.grades.snapshot import Snapshot
from labproof.deadlines import utc_now


class Replies:
    def __init__(self, inboxes: Sequence[Inbox], troubles: Troubles) -> None:
        self._inboxes = inboxes
        self._troubles = troubles
        # By holder: what their reply was made from, and the reply. Making one reads notebooks.
        self._made: dict[str, tuple[object, Reply]] = {}

    def send(
        self, snapshot: Snapshot, holders: Iterable[str], waiting: Mapping[str, Waiting]
    ) -> None:
        """Reply to these holders' groups, and to all who are over the day's limit."""
        for holder in dict.fromkeys(holders):
            with self._troubles.of_student(snapshot.rows.name, holder):
                reply = self._reply(snapshot, holder, utc_now())
                for member in snapshot.submissions.members_of(holder):
                    up_to = waiting[member].last_collected if member in waiting else datetime.max
                    counts = snapshot.counts_for(member)
                    self._answer(member, reply if counts else replace(reply, grade=None), up_to)
        for student, each in waiting.items():
            if each.until:
                self._answer(student, over_the_limit(snapshot, each.handed_in, each.until))

    def _reply(self, snapshot: Snapshot, holder: str, now: datetime) -> Reply:
        shown = shown_to(snapshot, holder, now)
        basis = (
            shown,
            grade_of(snapshot, holder),
            snapshot.made_from(holder),
            snapshot.closing_time(holder),
        )
        if holder not in self._made or self._made[holder][0] != basis:
            self._made[holder] = (basis, reply_to(snapshot, holder, shown))
        return self._made[holder][1]

    def _answer(self, student: str, reply: Reply, up_to: datetime = datetime.max) -> None:
        for inbox in self._inboxes:
            inbox.answer(student, reply, up_to)
