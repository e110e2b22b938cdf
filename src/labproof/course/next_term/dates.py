"""Moving due dates by whole days, so that each keeps its time on the local clock."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Self

from labproof.deadlines import find_zone, local_time_text

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_WEEKS_IN_A_YEAR = 52


@dataclass(frozen=True)
class Shift:
    """It takes and gives times as nbgrader keeps them: in UTC, with no zone attached."""

    days: int
    zone: str  # the course's, or "" for UTC

    @classmethod
    def between_terms(cls, old_term: str, new_term: str, zone: str) -> Self:
        years = max(_years_between(old_term, new_term), 1)
        return cls(7 * _WEEKS_IN_A_YEAR * years, zone)

    @classmethod
    def onto_day(cls, due: datetime, day: date, zone: str) -> Self:
        return cls((day - _local(due, zone).date()).days, zone)

    def on_the_local_clock(self, due: datetime) -> datetime:
        return _local(due, self.zone) + timedelta(days=self.days)

    def in_utc(self, due: datetime) -> datetime:
        return self.on_the_local_clock(due).astimezone(UTC).replace(tzinfo=None)

    def lines(self, due_dates: Mapping[str, datetime | None]) -> list[str]:
        """Return a line that says how far the dates move, and one for each homework."""
        weeks, days = divmod(self.days, 7)
        span = f"{self.days} days, to another day of the week" if days else f"{weeks} weeks"
        heading = f"Due dates move by {span}:" if any(due_dates.values()) else "Homework:"
        width = max(map(len, due_dates), default=0)
        lines = [heading]
        for name, due in sorted(due_dates.items(), key=lambda each: each[1] or datetime.max):
            move = f"{self._text(due)} -> {self._text(self.in_utc(due))}" if due else "no due date"
            lines.append(f"  {name:{width}}  {move}")
        return lines

    def _text(self, due: datetime) -> str:
        return f"{_local(due, self.zone):%a} {local_time_text(due, self.zone)}"


def are_whole_years_apart(old_term: str, new_term: str) -> bool:
    """Whether the names differ only in their digits, as 2027-spring and 2028-spring do."""
    seasons = {re.sub(r"[\W\d_]", "", term.casefold()) for term in (old_term, new_term)}
    return len(seasons) == 1 and _years_between(old_term, new_term) > 0


def _years_between(old_term: str, new_term: str) -> int:
    old, new = _YEAR.search(old_term), _YEAR.search(new_term)
    return int(new[0]) - int(old[0]) if old and new else 0


def _local(due: datetime, zone: str) -> datetime:
    return due.replace(tzinfo=UTC).astimezone(find_zone(zone or "UTC"))
