"""Which submissions' times are not known, but only the latest that they can have been."""

import json
from pathlib import Path

from labproof.course.layout import TIMESTAMP_FILE, Layout
from labproof.files import write_atomically

FORMAT = 1
HOW_TO_GIVE_TIMES = (
    "Run `labproof collect` again with `--times FILE`, a table of each student and the time that "
    "they handed in, or write the time in the student's timestamp.txt in submitted/."
)


def is_upper_bound(layout: Layout, student: str, assignment: str) -> bool:
    """Return whether the submission's `timestamp.txt` is still one that `collect` was unsure of."""
    mark = _mark_file(layout, student, assignment)
    timestamp = _timestamp_file(layout, student, assignment)
    if not mark.is_file() or not timestamp.is_file():
        return False
    return mark.read_bytes() == _mark_for(timestamp.read_text(errors="replace"))


def mark_upper_bound(layout: Layout, student: str, assignment: str, timestamp_text: str) -> None:
    """Record that the time is only an upper bound for as long as `timestamp.txt` has this text."""
    mark = _mark_file(layout, student, assignment)
    mark.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(mark, _mark_for(timestamp_text))


def mark_known(layout: Layout, student: str, assignment: str) -> None:
    _mark_file(layout, student, assignment).unlink(missing_ok=True)


def _mark_for(timestamp_text: str) -> bytes:
    # Stripped, since an editor that only opens and saves the file may add a line end.
    return json.dumps({"format": FORMAT, "timestamp": timestamp_text.strip()}).encode()


def _mark_file(layout: Layout, student: str, assignment: str) -> Path:
    return layout.own_folder / "upper-bounds" / assignment / f"{student}.json"


def _timestamp_file(layout: Layout, student: str, assignment: str) -> Path:
    return layout.folder("submitted", student, assignment) / TIMESTAMP_FILE
