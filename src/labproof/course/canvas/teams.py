"""Canvas's groups for an assignment, and whether the course file agrees with them."""

from collections.abc import Collection, Mapping, Sequence

from labproof.course.canvas.client import Client
from labproof.course.canvas.replies import Assignment
from labproof.course.groups import Groups, store_canvas_groups
from labproof.course.layout import Layout
from labproof.course.roster import Student
from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.settings import CANVAS_GROUPS, COURSE_FILE

Teams = Mapping[str, Sequence[str]]  # our ids of each group's members, by its name in Canvas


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


def fetch_teams(client: Client, assignment: Assignment, students: Mapping[int, Student]) -> Teams:
    if not assignment.group_category_id:
        return {}
    teams: dict[str, list[str]] = {}
    for group in sorted(client.groups(assignment.group_category_id), key=lambda group: group.id):
        members = [students[user.id].id for user in client.members(group) if user.id in students]
        is_taken = fold(group.name) in map(fold, teams)
        if members:
            teams[f"{group.name} ({group.id})" if is_taken else group.name] = sorted(members)
    return teams


def store_teams(layout: Layout, homework: str, teams: Teams) -> list[str]:
    """Make these the homework's groups. Return a sentence if they have changed."""
    before = {group.name: sorted(group.members) for group in Groups.read(layout, homework).all}
    # The problem is drawn for a group's name, which its members can change in Canvas.
    old_names = {tuple(members): name for name, members in before.items()}
    renamed = {old_names.get(tuple(members), name): members for name, members in teams.items()}
    after = renamed if len(renamed) == len(teams) else teams
    if after == before:
        return []
    store_canvas_groups(layout, homework, after)
    changed = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    news = f"Groups have changed: {', '.join(changed)}" if before else f"Groups: {len(after)}"
    return [f"{news}. Run `labproof update` and hand out {homework} anew, as it holds the groups."]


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
