"""Running student code as another user, where the grader is root and has no namespaces.

That is the case in a grading service's container. File permissions then keep the code from the
course and the results. It still has the network, and whatever every user may read.
"""

import os
import shutil
import stat
from pathlib import Path

from labproof.autograde.sandbox import linux

# The grader sets this to the user's number, and lets the nursery see it.
VARIABLE = "LABPROOF_RUN_AS"

_NAME = "student"
# Debian gives these to no account, and a container with few ids still has them.
_SPARE_IDS = range(60_000, 65_000)
_OPEN_TO_ALL = ("/tmp", "/var/tmp", "/dev/shm", "/run/lock")
_OTHERS_MAY_PASS = 0o711


def spare_user() -> int:
    """Return a number that no account has. Graders that run side by side get different ones."""
    import pwd  # which Windows lacks

    taken = {entry.pw_uid for entry in pwd.getpwall()}
    spare = [number for number in _SPARE_IDS if number not in taken]
    return spare[os.getpid() % len(spare)]


def requested() -> int | None:
    """Return the user as whom student code is to run, if the grader has named one."""
    number = os.environ.get(VARIABLE)
    return int(number) if number else None


def hand_over(folder: Path, user: int) -> None:
    """Give the user what is in `folder`, and a way to it that leads to nothing beside it."""
    for neighbour in folder.parent.iterdir():  # among them the trial's folder, with private files
        neighbour.chmod(stat.S_IMODE(neighbour.stat().st_mode) & stat.S_IRWXU)
    folder.parent.chmod(_OTHERS_MAY_PASS)
    for path in (folder, *folder.rglob("*")):
        os.chown(path, user, user, follow_symlinks=False)


def become(user: int, home: Path) -> None:
    """Give up root for good."""
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
    linux.forbid_gaining_privileges()
    linux.allow_tracing()
    # The user is not in /etc/passwd, so libraries must find its name here.
    os.environ.update(HOME=str(home), USER=_NAME, LOGNAME=_NAME)


def remove_leftovers(user: int) -> None:
    """Delete what the user wrote in shared folders, where a solution may have left its answer."""
    for folder in map(Path, _OPEN_TO_ALL):
        for path in folder.glob("*"):
            try:
                status = path.lstat()
            except FileNotFoundError:  # another program's, which has just removed it
                continue
            if status.st_uid != user:
                continue
            if stat.S_ISDIR(status.st_mode):
                shutil.rmtree(path)
            else:
                path.unlink()
