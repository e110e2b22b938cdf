"""Running `nbgrader autograde` on one submission, in a copy of the zip's course."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from labproof.autograde.gradescope.manifest import COURSE_FOLDER
from labproof.autograde.gradescope.running.protection import Protection
from labproof.autograde.sandbox import account, linux
from labproof.course.layout import RECEIPTS, TIMESTAMP_FILE, Layout
from labproof.deadlines import timestamp_text
from labproof.errors import LabproofError
from labproof.system.process_tree import kill_descendants

# Where each version of Linux's control groups counts the processes killed for lack of memory.
MEMORY_EVENTS = (
    Path("/sys/fs/cgroup/memory.events"),
    Path("/sys/fs/cgroup/memory/memory.oom_control"),
)
# The grader's own warning knows nothing of another user, and `Protection` says what holds.
_SUPERSEDED_WARNING = "Student code is NOT isolated"


class CutShort(LabproofError):
    """Grading did not run to its end. Students may read the message."""


@contextmanager
def course_copy(source: Path) -> Iterator[Layout]:
    """Yield a copy that only this user can read. The zip's own stays as it is for the next run."""
    with TemporaryDirectory(prefix="gradescope-", ignore_cleanup_errors=True) as folder:
        yield Layout.find(shutil.copytree(source / COURSE_FOLDER, Path(folder, COURSE_FOLDER)))


def hand_in(work: Path, folder: Path, when: datetime) -> None:
    """Copy the work, with Gradescope's time in place of any that came with it."""

    def receipts(parent: str, _names: list[str]) -> tuple[str, ...]:
        return RECEIPTS if Path(parent) == work else ()

    shutil.copytree(work, folder, symlinks=True, ignore=receipts)
    (folder / TIMESTAMP_FILE).write_text(timestamp_text(when.astimezone(UTC)))


def autograde(
    layout: Layout, assignment: str, protection: Protection, deadline: float | None = None
) -> None:
    """Grade, and print the grader's log. `deadline` is by `time.monotonic`.

    When this returns or raises, nothing that student code started is still running.
    """
    variables = os.environ | {account.VARIABLE: str(protection.user or ""), "TQDM_DISABLE": "1"}
    kills_before = _kills_for_memory()
    if sys.platform == "linux":
        linux.adopt_orphans()
    # Not a pipe, which a process that is left behind could hold open.
    with TemporaryFile("w+", errors="replace") as log:
        try:
            subprocess.run(
                [sys.executable, "-m", "nbgrader", "autograde", assignment],
                cwd=layout.root,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=None if deadline is None else deadline - time.monotonic(),
                check=False,  # the course's records say what came of it
            )
        except subprocess.TimeoutExpired:
            raise CutShort(
                "Grading ran out of time. Look for an endless loop or a very slow cell."
            ) from None
        finally:
            kill_descendants()
            log.seek(0)
            print("".join(line for line in log if _SUPERSEDED_WARNING not in line))
    # A test may have failed only because a program that it started was killed.
    if _kills_for_memory() > kills_before:
        raise CutShort("Grading ran out of memory. Look for a cell that builds something huge.")


def _kills_for_memory() -> int:
    for path in MEMORY_EVENTS:
        with suppress(OSError):
            counts = dict(line.split() for line in path.read_text().splitlines())
            return int(counts.get("oom_kill", 0))
    return 0
