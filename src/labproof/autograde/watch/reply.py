"""What a student is told of a hand-in, by what the course file lets them see."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from labproof.course.brief import Brief, Part, brief_of
from labproof.course.feedback_address import REPLY_MARK
from labproof.course.grades.grade import NOT_FINAL, Grade, Status, grade_of
from labproof.course.grades.snapshot import Snapshot
from labproof.deadlines import local_time_text
from labproof.errors import LabproofError
from labproof.settings import Shown

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
_NO_VALUES = "The cases that your code was checked on are shown only in the full feedback."


class Kind(StrEnum):
    """The start page shows these words where there is no score."""

    RECEIPT = "received"
    PENDING = "being graded"
    OVER_THE_LIMIT = "waits for its turn"
    NO_SCORE = "could not be graded"
    SCORE = "score"


@dataclass(frozen=True)
class Reply:
    homework: str
    kind: Kind
    sentences: Sequence[str]
    handed_in: datetime | None = None  # the time of the work that it is about, in UTC
    score: float | None = None  # so far
    max_score: float = 0.0
    grade: Grade | None = None  # if the score is final, for a gradebook such as Canvas's
    parts: Sequence[Part] = ()

    @property
    def heading(self) -> str:
        if self.score is None:
            return f"{self.homework}: {self.kind}"
        return f"{self.homework} (Score: {self.score:g} / {self.max_score:g})"  # as nbgrader's

    def as_page(self) -> bytes:
        body = _TEMPLATES.get_template("reply.html").render(reply=self)
        return f'{REPLY_MARK}{self.kind}">\n{body}\n'.encode(errors="replace")

    def as_text(self) -> str:
        lines = [self.heading, *self.sentences]
        for part in self.parts:
            score = "not marked" if part.score is None else f"{part.score:g}"
            lines += ["", f"{part.title}: {score} of {part.max_score:g}", *part.reasons]
        return "\n".join(lines)


def shown_to(snapshot: Snapshot, student: str, now: datetime) -> Shown:
    due = snapshot.closing_time(student)
    if due is not None and now > due:
        return "parts"
    return snapshot.course.rules_of(snapshot.rows.name).before_due


def reply_to(snapshot: Snapshot, student: str, shown: Shown) -> Reply:
    """Return the reply to the work that counts for this student."""
    name = snapshot.rows.name
    receipt, time = _receipt(snapshot, student)
    if shown == "receipt":
        result_comes = f"The result comes {_when(snapshot, student)}."
        return Reply(name, Kind.RECEIPT, [receipt, result_comes], time)
    brief = brief_of(snapshot, student)
    if brief.status is Status.ERROR:
        next_step = "If the cause is in your work, mend it and hand in again."
        return Reply(name, Kind.NO_SCORE, [receipt, *brief.notes, next_step], time)
    if brief.score_so_far is None:
        return Reply(name, Kind.PENDING, [receipt], time)
    sentences = [receipt, *_about_the_score(brief)]
    if shown == "parts":
        sentences += [*brief.notes, _NO_VALUES]
    else:
        sentences.append(f"The score of each part comes {_when(snapshot, student)}.")
    return Reply(
        homework=name,
        kind=Kind.SCORE,
        sentences=sentences,
        handed_in=time,
        score=brief.score_so_far,
        max_score=brief.max_score,
        grade=grade_of(snapshot, student) if brief.status is Status.GRADED else None,
        parts=brief.parts if shown == "parts" else (),
    )


def over_the_limit(snapshot: Snapshot, handed_in: datetime, until: datetime) -> Reply:
    name, zone = snapshot.rows.name, snapshot.course.timezone
    limit = snapshot.course.rules_of(name).attempts_per_day
    sentences = [
        f"Your hand-in of {local_time_text(handed_in, zone)} has arrived, and is kept.",
        f"The number of hand-ins that are graded in one day is {limit}, and you have used those.",
        f"Your latest is graded at {local_time_text(until, zone)}, with the time at which you "
        "handed it in. Until then, your last result stands.",
    ]
    return Reply(name, Kind.OVER_THE_LIMIT, sentences, handed_in)


def _receipt(snapshot: Snapshot, student: str) -> tuple[str, datetime | None]:
    submissions = snapshot.submissions
    folder_name = submissions.names[submissions.holder_of(student)][0]
    try:
        time = snapshot.layout.submitted_at(folder_name, snapshot.rows.name)
    except LabproofError:
        time = None
    when = f" at {local_time_text(time, snapshot.course.timezone)}" if time else ""
    group = submissions.groups.group_of(student)
    whose = f"{group.id} ({', '.join(group.members)})" if group else student
    return f"This is about the work that {whose} handed in{when}.", time


def _when(snapshot: Snapshot, student: str) -> str:
    due = snapshot.closing_time(student)
    if due is None:
        return "when your instructor releases it"
    return f"after {local_time_text(due, snapshot.course.timezone)}"


def _about_the_score(brief: Brief) -> list[str]:
    sentences = []
    if brief.status is not Status.GRADED:
        waiting = sum(part.max_score for part in brief.parts if part.score is None)
        what = f"Parts that are worth {waiting:g} wait" if waiting else "It waits"
        sentences.append(f"{NOT_FINAL} {what} for an instructor.")
    if brief.late_penalty:
        sentences.append(f"It was late, and {brief.late_penalty:g} is taken off for that.")
    return sentences
