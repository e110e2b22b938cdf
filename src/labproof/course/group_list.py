"""The list of groups that goes out with a homework, so that each member draws the same problem."""

from collections.abc import Collection
from pathlib import Path

from labproof.course.groups import Groups
from labproof.course.layout import Layout
from labproof.files import write_atomically
from labproof.lesson.groups import GROUPS_FILE, GroupList
from labproof.settings import find_course

_MOST_NAMED = 10


def write_group_list(layout: Layout, assignment: str) -> None:
    """Put it beside the source notebook, or take it away if the homework has no groups."""
    path = _path_in(layout.source(assignment), assignment)
    if find_course(layout.root).rules_of(assignment).groups:
        write_atomically(path, _current_list(layout, assignment).as_text())
    elif path.is_file() and GroupList.is_one(path):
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
    if not has_current_list(layout, assignment, layout.source(assignment)):
        warnings.append(
            f"The groups of {assignment} have changed since its handout was made, and the grader "
            "goes by the new ones. Run `labproof update`, and hand it out again."
        )
    return warnings


def _current_list(layout: Layout, assignment: str) -> GroupList:
    groups = Groups.read(layout, assignment).all
    names = {member: group.name for group in groups for member in group.members}
    return GroupList.of(find_course(layout.root), names)


def _path_in(folder: Path, assignment: str) -> Path:
    return folder / GROUPS_FILE.format(assignment)
