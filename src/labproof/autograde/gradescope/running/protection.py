"""How far this container lets us keep student code from the solutions and the results."""

import os
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from labproof.autograde.kernels.pool import isolation_problem
from labproof.autograde.sandbox import account
from labproof.course.layout import Layout

_NAMESPACES = (
    "Student code ran in namespaces of its own. It could not read the solutions, write the "
    "results or use the network."
)
_ANOTHER_USER = (
    "Student code ran as another user, because {cause}. It could not read the solutions or write "
    "the results. It could use the network, and so send away the arguments that tests gave it."
)
_NONE = (
    "Student code was NOT kept from the judge, because {cause}, and {other_cause}. It could read "
    "the solutions and the hidden tests, and change its score."
)


@dataclass(frozen=True)
class Protection:
    description: str  # for staff
    guards_the_judge: bool = True
    user: int | None = None  # as whom student code runs, if that is not this process's


def best_protection(layout: Layout) -> Protection:
    is_off = layout.config.LabProof.get("isolation") == "off"
    cause = "c.LabProof.isolation is off" if is_off else isolation_problem()
    if not cause:
        return Protection(_NAMESPACES)
    user = account.spare_user()
    if other_cause := _why_not_as(user):
        return Protection(_NONE.format(cause=cause, other_cause=other_cause), False)
    return Protection(_ANOTHER_USER.format(cause=cause), user=user)


def close_to_others(root: Path) -> None:
    """Shut other users out of Gradescope's folder, which holds the course and the results."""
    root.chmod(stat.S_IMODE(root.stat().st_mode) & ~stat.S_IRWXO)


def _why_not_as(user: int) -> str:
    if os.geteuid() != 0:
        return "the autograder does not run as root"
    try:
        subprocess.run(
            [sys.executable, "-P", "-c", "import labproof.errors"],
            user=user,
            group=user,
            extra_groups=[],
            cwd="/",
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return f"no other user can run {sys.executable}"
    return ""
