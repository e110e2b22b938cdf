"""Whose work a submission is, by the course's own ids."""

from collections.abc import Sequence

from labproof.autograde.gradescope.manifest import Manifest
from labproof.autograde.gradescope.running.metadata import User
from labproof.course.groups import Groups
from labproof.errors import LabproofError

_ANYONE = "gradescope"


class UnknownOwner(LabproofError):
    """It is not known whose problem to grade. Students may read the message."""


def owner_of(users: Sequence[User], manifest: Manifest, groups: Groups) -> str:
    """Return the id to grade for. Of a group, any member's will do."""
    ids = [manifest.id_of(user.email or "") for user in users]
    known = [student for student in ids if student]
    if not manifest.id_decides:
        return known[0] if known else _ANYONE

    if not users:
        raise UnknownOwner(
            "This homework is drawn for each student's id, and this submission is no student's. "
            "To try the autograder, upload a submission for a student on the roster."
        )
    for user, student in zip(users, ids, strict=True):
        if student is None:
            raise UnknownOwner(
                "This homework is drawn for each student's id, and the course's roster has no id "
                f"for the address {user.email}. Ask your instructor to add it."
            )
    first, *others = known
    group = groups.group_of(first)
    for other in others:
        if other != first and (group is None or groups.group_of(other) != group):
            raise UnknownOwner(
                f"{first} and {other} are not in one group of the course, so their problems "
                "differ. Hand in separately, or ask your instructor to correct the groups."
            )
    return first
