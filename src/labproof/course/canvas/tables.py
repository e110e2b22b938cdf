"""The parts of Canvas's answers that are used, under Canvas's own names. Times are in UTC."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, model_validator


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None)


_Time = Annotated[AwareDatetime, AfterValidator(_in_utc)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, table: Any) -> Any:
        """Canvas gives null for a field in one place, and leaves it out in another."""
        if isinstance(table, dict):
            return {key: value for key, value in table.items() if value is not None}
        return table


class Assignment(Table):
    id: int
    name: str = ""
    points_possible: float = 0.0
    grading_type: str = "points"
    due_at: _Time | None = None
    group_category_id: int | None = None
    grade_group_students_individually: bool = False
    moderated_grading: bool = False
    grades_published: bool = False
    post_manually: bool = False


class LatePolicy(Table):
    late_submission_deduction_enabled: bool = False


class User(Table):
    id: int
    sortable_name: str = ""
    login_id: str = ""
    sis_user_id: str = ""
    email: str = ""


class Group(Table):
    id: int
    name: str


class Attachment(Table):
    id: int
    display_name: str = ""
    url: str = ""
    size: int | None = None


class Comment(Table):
    id: int
    author_id: int | None = None
    comment: str = ""


class Submission(Table):
    """One student's row for the assignment. It is there before they hand anything in."""

    user_id: int
    attempt: int = 0
    submitted_at: _Time | None = None
    cached_due_date: _Time | None = None  # their own
    late: bool = False
    submission_type: str = ""
    attachments: tuple[Attachment, ...] = ()
    body: str = ""
    url: str = ""
    entered_score: float | None = None  # before Canvas's late deduction
    excused: bool = False
    grader_id: int | None = None
    grade_matches_current_submission: bool = True
    submission_comments: tuple[Comment, ...] = ()


class UploadTicket(Table):
    upload_url: str
    upload_params: dict[str, Any] = {}
