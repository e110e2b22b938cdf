"""Whose notebook it is."""

import os
from pathlib import Path

from labproof import settings
from labproof.lesson.widgets import is_headless
from labproof.proof.identity import Identity


def whoami(student: str = "", course: str = "", term: str = "") -> Identity:
    """Return whose proof to make. It warns a student who has yet to give the start page an id."""
    who = settings.whoami(student, course, term)
    is_a_guess = not str(student).strip() and not settings.given_id(Path.cwd())
    is_watched = not is_headless() and not os.environ.get("NBGRADER_EXECUTION")
    if is_a_guess and is_watched and settings.find_workspace(Path.cwd()):
        print(
            f"Warning: you have given no id, so this is for your login name, {who.student!r}. "
            "Type your id on the start page, and run this notebook again."
        )
    return who
