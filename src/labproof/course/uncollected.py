"""The notice that keeps a student from getting a grade while their latest work cannot be read."""

import os
from datetime import UTC, datetime
from pathlib import Path

from labproof.deadlines import modified_at
from labproof.errors import LabproofError
from labproof.system.listing import is_file_within

NOTICE_FILE = "NOT-COLLECTED.txt"
NEXT_STEP = (
    "Mend that or download the work again, and collect again. To grade what is in submitted/ "
    f"instead, delete the {NOTICE_FILE} there."
)
DISPUTED = "it was handed in from several accounts"  # opens the cause
_MAX_CAUSE_CHARACTERS = 1000


def leave_notice(folder: Path, cause: str, handed_in: datetime | None = None) -> None:
    """The notice gets the time of the work that it is about if that is known, and otherwise now."""
    folder.mkdir(parents=True, exist_ok=True)
    remove_notice(folder)  # a link of that name would be written through
    (folder / NOTICE_FILE).write_text(cause, "utf-8", "replace")
    if handed_in:
        seconds = handed_in.replace(tzinfo=UTC).timestamp()
        os.utime(folder / NOTICE_FILE, (seconds, seconds))


def time_of_notice(folder: Path) -> datetime | None:
    """Return the latest that the work which is lacking here can be, in UTC, if any is lacking."""
    path = folder / NOTICE_FILE
    if not is_file_within(path, folder.resolve()):
        return None
    if is_disputed(folder):
        return datetime.max
    return modified_at(path)


def is_disputed(folder: Path) -> bool:
    path = folder / NOTICE_FILE
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(DISPUTED)) == DISPUTED.encode()


def remove_notice(folder: Path) -> None:
    (folder / NOTICE_FILE).unlink(missing_ok=True)


def refuse_if_uncollected(folder: Path) -> None:
    """Raise if the submission in `folder` has a notice, so that it is not the student's latest."""
    path = folder / NOTICE_FILE
    if is_file_within(path, folder.resolve()):
        with path.open(encoding="utf-8", errors="replace") as file:
            cause = file.read(_MAX_CAUSE_CHARACTERS)
        raise LabproofError(f"The latest work could not be collected: {cause}. {NEXT_STEP}")
