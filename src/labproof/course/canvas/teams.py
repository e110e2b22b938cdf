"""Canvas's groups for an assignment, and whether the course file agrees with them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from labproof.course.canvas.client import Client
from labproof.course.canvas.tables import Assignment, Submission
from labproof.course.collect.collected import Collected
from labproof.course.collect.submitted_folder import SubmittedFolder
from labproof.course.groups import Groups, store_canvas_groups
from labproof.course.layout import Layout
from labproof.course.roster import Student
from labproof.course.stored import read_stored, write_stored
from labproof.course.submissions import Submissions
from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.settings import CANVAS_GROUPS, COURSE_FILE

Teams = Mapping[str, Sequence[str]]  # our ids of each group's members, by its name in Canvas


@dataclass(frozen=True)
class TeamHistory:
    """What Canvas does not tell of how the groups were."""

    # The first name of each, by its id. Members can rename it, and its problem is drawn by name.
    names: dict[int, str] = field(default_factory=dict)
    # By user: the time of a hand-in of a group that they have left. Canvas keeps their copy.
    left_behind: dict[int, datetime] = field(default_factory=dict)


def refuse_undeclared(assignment: Assignment, homework: str, setting: str) -> None:
    """Raise unless both sides have groups. `setting` is what follows `groups =`."""
    if assignment.group_category_id and not setting:
        raise LabproofError(
            f"{homework} is a group assignment in Canvas, and has no groups here. Add "
            f'groups = "{CANVAS_GROUPS}" under [homework.{homework}] in {COURSE_FILE}. Then run '
            f"`labproof pull {homework}` and `labproof update`, and hand it out again, since the "
            "problem is drawn for the group."
        )
    if setting == CANVAS_GROUPS and not assignment.group_category_id:
        raise LabproofError(
            f"{COURSE_FILE} takes the groups of {homework} from Canvas, where it is no group "
            "assignment. Make it one there, or change its line for groups."
        )


def read_history(layout: Layout, homework: str) -> TeamHistory:
    return read_stored(_history_file(layout, homework), TeamHistory) or TeamHistory()


def fetch_teams(
    client: Client, assignment: Assignment, students: Mapping[int, Student], history: TeamHistory
) -> Teams:
    """Return the groups under the names that they first had. New names are added to `history`."""
    if not assignment.group_category_id:
        return {}
    teams = {}
    for group in sorted(client.groups(assignment.group_category_id), key=lambda group: group.id):
        members = [students[user.id].id for user in client.members(group) if user.id in students]
        if not members:
            continue
        if group.id not in history.names:
            is_taken = fold(group.name) in map(fold, history.names.values())
            history.names[group.id] = f"{group.name} ({group.id})" if is_taken else group.name
        teams[history.names[group.id]] = sorted(members)
    return teams


def store_teams(
    submissions: Submissions, teams: Teams, rows: Mapping[str, Submission], history: TeamHistory
) -> list[str]:
    """Make these the homework's groups, and return what to say of any change."""
    layout, homework = submissions.layout, submissions.assignment
    before = {group.name: sorted(group.members) for group in submissions.groups.all}
    if teams == before:
        return []
    changed = sorted(name for name in {*before, *teams} if before.get(name) != teams.get(name))
    news = f"Groups have changed: {', '.join(changed)}" if before else f"Groups: {len(teams)}"
    notes = [f"{news}. Run `labproof update` and hand out {homework} anew, as it holds the groups."]
    for name, members in before.items():
        leavers = set(members) - set(teams.get(name, ()))
        # If nobody stays, the work would be nobody's.
        for student in sorted(leavers & rows.keys()) if name in teams else []:
            if time := rows[student].submitted_at:
                history.left_behind[rows[student].user_id] = time
                _set_aside(submissions, student)
                notes.append(f"{student} has left {name}, whose hand-in is no longer theirs.")
    write_stored(_history_file(layout, homework), history)
    store_canvas_groups(layout, homework, teams)
    return notes


def _set_aside(submissions: Submissions, student: str) -> None:
    """The group's work is then fetched again, for a member who has stayed."""
    aside = Collected(submissions.layout.set_aside_folder / submissions.assignment)
    if student in submissions.own_names:
        SubmittedFolder.of(student, submissions, aside).set_aside()


def _history_file(layout: Layout, homework: str) -> Path:
    return layout.own_folder / "canvas" / homework / "teams.json"


def refuse_split_teams(teams: Teams, groups: Groups) -> None:
    """Raise if Canvas copies a hand-in to someone who was drawn another problem."""
    for name, members in teams.items():
        if not are_together(members, groups):
            raise LabproofError(
                f"Canvas's group {name!r} has {', '.join(members)}, who are not one group in "
                f'{groups.file}. Make the two agree, or write groups = "{CANVAS_GROUPS}".'
            )


def are_together(members: Collection[str], groups: Groups) -> bool:
    found = {groups.group_of(member) for member in members}
    return len(members) < 2 or (len(found) == 1 and None not in found)
