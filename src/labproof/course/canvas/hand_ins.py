"""The latest attempts in Canvas, and whether each has been pulled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from labproof.course.canvas.tables import Submission
from labproof.course.canvas.teams import Teams
from labproof.course.collect.origins import Attempt, Origins
from labproof.course.submissions import Submissions

Pulled = Mapping[str, Attempt]  # by student


@dataclass(frozen=True)
class CanvasHandIn:
    student: str  # in whose folder it goes; for a group's, one of the members
    time: datetime  # in UTC
    attempt: int  # Canvas's count, from 1
    is_collected: bool = field(compare=False)
    submission: Submission = field(compare=False, repr=False)


def pulled_attempts(submissions: Submissions, assignment_id: int) -> Pulled:
    """Return the attempt that was last pulled, for each student who still has a folder."""
    origins = Origins(submissions.layout, submissions.assignment)
    attempts = {}
    for student in submissions.own_names:
        origin = origins.of(student)
        if origin and origin.pulled and origin.pulled.assignment == assignment_id:
            attempts[student] = origin.pulled
    return attempts


def latest_hand_ins(
    rows: Mapping[str, Submission], teams: Teams, pulled: Pulled
) -> list[CanvasHandIn]:
    """List the hand-ins in these students' rows, oldest first.

    Canvas copies a group's to every member. It is listed once, so that there is one folder to edit.
    """
    team_of = {member: tuple(members) for members in teams.values() for member in members}
    hand_ins: dict[object, CanvasHandIn] = {}
    for student, row in sorted(rows.items()):
        if row.submitted_at is None:
            continue
        last = pulled.get(student)
        is_collected = bool(last and (last.number, last.time) == (row.attempt, row.submitted_at))
        files = frozenset(each.id for each in row.attachments)
        key = (team_of.get(student, student), row.submitted_at, files)
        if key not in hand_ins or (is_collected and not hand_ins[key].is_collected):
            hand_ins[key] = CanvasHandIn(student, row.submitted_at, row.attempt, is_collected, row)
    return sorted(hand_ins.values(), key=lambda hand_in: hand_in.time)
