"""Copies of a group's feedback in `feedback/`, for the members who do not hold its result."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from labproof.course.layout import RECEIPTS
from labproof.course.submissions import Submissions

# By this a copy is known after its student has left the group.
_MARK = ".copied-for-a-group"


def renew_copies(submissions: Submissions) -> None:
    """Give each member the pages that their holder has now, and nobody any other copy."""
    layout, assignment = submissions.layout, submissions.assignment
    for student in layout.submitters(assignment, step="feedback"):
        folder = layout.folder("feedback", student, assignment)
        if (folder / _MARK).exists() or student != submissions.holder_of(student):
            shutil.rmtree(folder)
    for group in submissions.groups.all:
        for page in layout.folder("feedback", group.holder, assignment).glob("*.html"):
            copy_page(submissions, group.holder, page.name, page.read_bytes())


def copy_page(submissions: Submissions, holder: str, name: str, content: bytes) -> None:
    autograded = submissions.layout.folder("autograded", holder, submissions.assignment)
    for folder in _members_folders(submissions, holder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARK).touch()
        for receipt in RECEIPTS:  # nbgrader's release wants them beside each page
            if (autograded / receipt).is_file():
                shutil.copyfile(autograded / receipt, folder / receipt)
        (folder / name).write_bytes(content)


def _members_folders(submissions: Submissions, holder: str) -> Iterator[Path]:
    for member in submissions.members_of(holder):
        if member != holder:
            yield submissions.layout.folder("feedback", member, submissions.assignment)
