"""Whether a hand-in has been collected, and whether one more counts today."""

from datetime import UTC, date, datetime, time, timedelta

from labproof.autograde.watch.inbox import Offer
from labproof.course.attempt_list import Attempt, AttemptList
from labproof.course.grades.snapshot import Snapshot
from labproof.deadlines import find_zone, utc_now


class Attempts:
    """Those of one homework, at one moment. The members of a group share theirs."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.now = utc_now()
        self._list = AttemptList(snapshot.layout, snapshot.rows.name)

    def was_begun(self, offer: Offer) -> bool:
        return any(each.handed_in == offer.time for each in self._list.of(offer.student))

    def was_collected(self, offer: Offer) -> bool:
        """It is not collected twice, so an instructor may correct its time or move it away."""
        return any(each.handed_in == offer.time for each in self._finished(offer.student))

    def last_collected(self, student: str) -> datetime:
        return max((each.handed_in for each in self._finished(student)), default=datetime.min)

    def begin(self, offer: Offer) -> None:
        """Note it before it is collected, for the export, and so that a kill loses no reply."""
        self._list.store(offer.student, Attempt(handed_in=offer.time, collected=None))

    def finish(self, offer: Offer) -> None:
        self._list.store(offer.student, Attempt(handed_in=offer.time, collected=self.now))

    def waits_until(self, offer: Offer) -> datetime | None:
        """Return when a hand-in that is over the day's limit will count, or None if it does now."""
        limit = self.snapshot.course.rules_of(self.snapshot.rows.name).attempts_per_day
        if limit is None:
            return None
        members = self.snapshot.submissions.members_of(offer.student)
        attempts = [attempt for member in members for attempt in self._finished(member)]
        # Canvas gives each member a copy of one hand-in, and those have one time.
        today = {each.handed_in for each in attempts if self._is_today(each.collected)}
        if len(today) < limit or offer.time in today:
            return None
        # The last work before the due date always counts.
        due = self.snapshot.closing_time(offer.student)
        if due and offer.arrived <= due:
            return None if due <= self.now else min(due, self._midnight)
        return self._midnight

    def _is_today(self, moment: datetime | None) -> bool:
        return moment is not None and self._day(moment) == self._day(self.now)

    @property
    def _midnight(self) -> datetime:
        zone = find_zone(self.snapshot.course.timezone or "UTC")
        local = datetime.combine(self._day(self.now) + timedelta(days=1), time(), zone)
        return local.astimezone(UTC).replace(tzinfo=None)

    def _day(self, moment: datetime) -> date:
        zone = find_zone(self.snapshot.course.timezone or "UTC")
        return moment.replace(tzinfo=UTC).astimezone(zone).date()

    def _finished(self, student: str) -> list[Attempt]:
        return [each for each in self._list.of(student) if each.collected]
