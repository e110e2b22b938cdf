"""The list of groups that goes out with a homework, so that each member draws the same problem."""

from collections.abc import Collection
from pathlib import Path
from statistics import median_low

from labproof.course.groups import Group, Groups
from labproof.course.layout import Layout
from labproof.files import write_atomically
from labproof.lesson.groups import GROUPS_FILE, GroupList
from labproof.proof.identity import fold
from labproof.settings import find_course

_MOST_NAMED = 10
_WORDS_FOR_NO_GROUP = ("none", "alone", "solo", "no group", "n/a", "na", "-")


def write_group_list(layout: Layout, assignment: str) -> None:
    """Put it beside the source notebook, or take it away if the homework has no groups."""
    path = _path_in(layout.source(assignment), assignment)
    if find_course(layout.root).rules_of(assignment).groups:
        write_atomically(path, _current_list(layout, assignment).as_text())
    elif GroupList.is_one(path):
        path.unlink()


def has_current_list(layout: Layout, assignment: str, folder: Path) -> bool:
    """Whether the copy of the homework in `folder` draws as the grader will."""
    current = _current_list(layout, assignment)
    return GroupList.read(folder, assignment, current.course) == current


def group_warnings(layout: Layout, assignment: str, enrolled: Collection[str]) -> list[str]:
    if not find_course(layout.root).rules_of(assignment).groups:
        return []
    groups = Groups.read(layout, assignment)
    if groups.file is None:
        return [
            f"{assignment} has no groups yet, so each student works alone. Run `labproof pull "
            f"{assignment}` and `labproof update` before you hand it out."
        ]
    warnings = []
    if enrolled and (strangers := groups.strangers(enrolled)):
        names = ", ".join(strangers[:_MOST_NAMED])
        warnings.append(f"{groups.file.name} names {names}, whom the roster lacks. Check the ids.")
    if odd := _of_odd_size(groups):
        sizes = ", ".join(f"{group.name!r} has {len(group.members)}" for group in odd[:_MOST_NAMED])
        warnings.append(f"Check the groups of {assignment}, since each gets one grade: {sizes}.")
    if not has_current_list(layout, assignment, layout.source(assignment)):
        warnings.append(
            f"The groups of {assignment} have changed since its handout was made, and the grader "
            "goes by the new ones. Run `labproof update`, and hand it out again."
        )
    return warnings


def _of_odd_size(groups: Groups) -> list[Group]:
    """A mistyped name makes a group of one, and a word such as "none" makes a large one."""
    usual = median_low([len(group.members) for group in groups.all] or [0])
    return [
        group
        for group in groups.all
        if len(group.members) == 1
        or len(group.members) > 2 * usual
        or fold(group.name) in _WORDS_FOR_NO_GROUP
    ]


def _current_list(layout: Layout, assignment: str) -> GroupList:
    groups = Groups.read(layout, assignment).all
    names = {member: group.name for group in groups for member in group.members}
    return GroupList.of(find_course(layout.root), names)


def _path_in(folder: Path, assignment: str) -> Path:
    return folder / GROUPS_FILE.format(assignment)
