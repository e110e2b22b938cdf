"""Due dates as people write them, and what lateness costs."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from labproof.errors import LabproofError

_SECONDS_IN_A_DAY = 24 * 60 * 60
_WRITTEN = re.compile(
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"
    r"(?:[ T]+(?P<hour>\d\d?)(?P<after_hour>:.+))?",
    re.IGNORECASE,
)
_TWO_CLOCK_TIMES = re.compile(r" \d\d?:\d\d-\d\d:\d\d$")
_EARLIEST_HOUR_OF_A_SPAN = 6  # so that 00:00-05:00 stays midnight in New York
_LEAST_OFFSET = timedelta(hours=-12)
_GREATEST_OFFSET = timedelta(hours=14)
_SPAN_PART = re.compile(
    r"(?P<number>\d{1,9}(?:[.,]\d\d?)?) *"
    r"(?:(?P<weeks>w|weeks?)|(?P<days>d|days?)|(?P<hours>h|hrs?|hours?)|(?P<minutes>min|mins|minutes?))"
    r"(?![a-z]) *",
    re.ASCII,
)
_LONGEST_SPAN = timedelta(days=365)


@dataclass(frozen=True)
class LatePolicy:
    per_day: float = 0.0  # the share of the score lost for each day begun
    at_most: float = 1.0
    grace_minutes: float = 0

    def late_submission_penalty(self, student: str, score: float, seconds_late: float) -> float:
        """Return the points to take off `score`. nbgrader's late plugins have this signature."""
        seconds_counted = max(seconds_late - 60 * self.grace_minutes, 0)
        days_begun = math.ceil(seconds_counted / _SECONDS_IN_A_DAY)
        return score * min(days_begun * self.per_day, self.at_most)


def utc_now() -> datetime:
    """Return the time with no zone attached, as nbgrader keeps times."""
    return datetime.now(UTC).replace(tzinfo=None)


def modified_at(path: Path) -> datetime:
    """Return a file's time in the form of `utc_now`."""
    return datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None)


def timestamp_text(moment: datetime) -> str:
    """Return a time in UTC as nbgrader writes it in `timestamp.txt`."""
    return f"{moment:%Y-%m-%d %H:%M:%S.%f} UTC"


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise LabproofError(f"{name!r} is no time zone. Give one like Europe/Paris.") from None


def in_utc(written: object, zone: str, what: str) -> datetime:
    """Read a date or time, and return it in UTC with no zone attached, as nbgrader keeps times.

    `zone` applies if `written` has none of its own. `what` names the value in an error.
    """
    try:
        moment = _parse(str(written))
        if _looks_like_a_span(str(written), moment):
            raise LabproofError(
                f"{what} is {str(written)!r}, which looks like a span of time. Give one time. "
                "If it ends in an offset from UTC, write it as 2027-02-05 09:00:00-10:00."
            )
        if moment.tzinfo is None:
            if not zone:
                raise LabproofError(
                    f"{what} needs a time zone. At the top of labproof.toml, add a line such as "
                    'timezone = "Europe/Paris".'
                )
            moment = moment.replace(tzinfo=find_zone(zone))
        return moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise LabproofError(
            f"{what} is {str(written)!r}. Write the year first, and a 24-hour time: "
            "2027-02-05 23:59:00."
        ) from None


def local_time_text(moment: datetime, zone: str) -> str:
    """Return a time that is kept in UTC as a person in `zone` reads it."""
    local = moment.replace(tzinfo=UTC).astimezone(find_zone(zone or "UTC"))
    return f"{local:%Y-%m-%d %H:%M %Z}"


def read_span(typed: str) -> timedelta:
    """Read a length of time such as `48h`, `2 days`, `1d 12h` or `0`."""
    text = typed.strip().lower().removeprefix("+")
    if text == "0":
        return timedelta()
    if not text or _SPAN_PART.sub("", text):
        raise LabproofError(
            f"SPAN is {typed!r}. Give a number and its unit, such as 48h, 2d, 1w or 90min, or 0."
        )
    seconds = 0.0
    for part in _SPAN_PART.finditer(text):
        unit = timedelta(**{str(part.lastgroup): 1})
        seconds += float(part["number"].replace(",", ".")) * unit.total_seconds()
    if seconds > _LONGEST_SPAN.total_seconds():
        raise LabproofError(f"SPAN is {typed!r}. Give at most {_LONGEST_SPAN.days} days.")
    return timedelta(minutes=round(seconds / 60))


def span_text(span: timedelta) -> str:
    """Return a length of time in words, such as "1 day 12 hours"."""
    hours, minutes = divmod(span.seconds // 60, 60)
    parts = [(span.days, "day"), (hours, "hour"), (minutes, "minute")]
    return " ".join(f"{count} {unit}{'' if count == 1 else 's'}" for count, unit in parts if count)


def _looks_like_a_span(text: str, moment: datetime) -> bool:
    """Whether what was read as the offset of `moment` may be a second time, as in 17:00-18:00."""
    offset = moment.utcoffset()
    if offset is None:
        return False
    if not _LEAST_OFFSET <= offset <= _GREATEST_OFFSET:
        return True
    time_of_day = timedelta(hours=moment.hour, minutes=moment.minute)
    ends_later = moment.hour >= _EARLIEST_HOUR_OF_A_SPAN and -offset > time_of_day
    return ends_later and _TWO_CLOCK_TIMES.search(text.strip()) is not None


def _parse(text: str) -> datetime:
    """Read a year-first date and time, or raise ValueError. A day alone means its last second."""
    parts = _WRITTEN.fullmatch(text.strip())
    if parts is None:
        raise ValueError(text)
    day = f"{parts['year']}-{parts['month']:0>2}-{parts['day']:0>2}"
    if parts["hour"] is None:
        return datetime.fromisoformat(f"{day} 23:59:59")
    after_hour = parts["after_hour"].upper().replace(" UTC", "Z")
    return datetime.fromisoformat(f"{day} {parts['hour']:0>2}{after_hour}")
