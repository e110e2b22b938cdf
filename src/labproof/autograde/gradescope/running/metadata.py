"""Gradescope's `submission_metadata.json`: who handed in, when, and how often before."""

from datetime import UTC, timedelta
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BaseModel, ValidationError

from labproof.errors import LabproofError

_FILE = "submission_metadata.json"


class User(BaseModel):
    id: int | None = None
    email: str | None = None


class Assignment(BaseModel):
    due_date: AwareDatetime | None = None


class EarlierSubmission(BaseModel):
    submission_time: AwareDatetime
    autograder_error: bool | None = None  # it failed to run, through no fault of the student's


class Metadata(BaseModel):
    created_at: AwareDatetime
    assignment: Assignment = Assignment()
    users: list[User] = []  # an instructor's trial may have none
    previous_submissions: list[EarlierSubmission] = []

    @classmethod
    def read(cls, root: Path) -> Self:
        try:
            return cls.model_validate_json((root / _FILE).read_bytes())
        except (OSError, ValidationError) as error:
            raise LabproofError(
                f"Gradescope's {_FILE} is missing, or not as its specification says: {error}"
            ) from error

    @property
    def time_late(self) -> timedelta | None:
        due = self.assignment.due_date
        return self.created_at - due if due and self.created_at > due else None

    def attempt_of_the_day(self, timezone: str) -> int:
        """Count this submission and those before it on its day. A rerun gets the same count."""
        zone = ZoneInfo(timezone) if timezone else UTC
        day = self.created_at.astimezone(zone).date()
        earlier = [
            each
            for each in self.previous_submissions
            if each.submission_time < self.created_at
            and each.submission_time.astimezone(zone).date() == day
            and not each.autograder_error
        ]
        return len(earlier) + 1
