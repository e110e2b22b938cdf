"""Which submissions' times are not known, but only the latest that they can have been."""

import json
from datetime import datetime
from pathlib import Path

from labproof.course.layout import TIMESTAMP_FILE, Layout
from labproof.errors import LabproofError
from labproof.files import write_atomically

FORMAT = 1
HOW_TO_GIVE_TIMES = (
    "Run `labproof collect` again with `--times FILE`, a table of each student and the time that "
    "they handed in, or write the time in the student's timestamp.txt in submitted/."
)


def is_upper_bound(layout: Layout, student: str, assignment: str) -> bool:
    """Return whether the submission's `timestamp.txt` is still one that `collect` was unsure of."""
    return date_of_download(layout, student, assignment) is not None


def date_of_download(layout: Layout, student: str, assignment: str) -> datetime | None:
    """Return the files' date in the download, in UTC, or None unless the time is an upper bound.

    It is later than the bound where Canvas says that the work was on time.
    """
    path = _mark_file(layout, student, assignment)
    timestamp = layout.folder("submitted", student, assignment) / TIMESTAMP_FILE
    if not path.is_file() or not timestamp.is_file():
        return None
    try:
        mark = json.loads(path.read_bytes())
        if mark["format"] != FORMAT:
            raise LabproofError(f"{path} is from a newer labproof. Upgrade labproof.")
        # Stripped, since an editor that only opens and saves the file may add a line end.
        is_unedited = mark["timestamp"] == timestamp.read_text("utf-8-sig", "replace").strip()
        return datetime.fromisoformat(mark["downloaded"]) if is_unedited else None
    except (ValueError, KeyError, TypeError) as error:
        raise LabproofError(f"{path} is damaged. Delete it, and collect again.") from error


def mark_upper_bound(
    layout: Layout, student: str, assignment: str, timestamp_text: str, downloaded: datetime
) -> None:
    """Record that the time is only an upper bound for as long as `timestamp.txt` has this text."""
    path = _mark_file(layout, student, assignment)
    path.parent.mkdir(parents=True, exist_ok=True)
    mark = {"format": FORMAT, "timestamp": timestamp_text, "downloaded": downloaded.isoformat()}
    write_atomically(path, json.dumps(mark))


def mark_known(layout: Layout, student: str, assignment: str) -> None:
    _mark_file(layout, student, assignment).unlink(missing_ok=True)


def _mark_file(layout: Layout, student: str, assignment: str) -> Path:
    # Beside the folder, so that it is copied with the work and is out of the student's reach.
    folder = layout.folder("submitted", student, assignment)
    return folder.with_name(f".{folder.name}.unknown-timestamp.txt")
