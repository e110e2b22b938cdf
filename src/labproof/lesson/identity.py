"""Whose notebook it is."""

from pathlib import Path

from labproof import settings
from labproof.lesson.frontend import has_a_person
from labproof.lesson.groups import as_the_group
from labproof.proof.identity import Identity


def whoami(student: str = "", course: str = "", term: str = "") -> Identity:
    """Return whose proof to make. In a homework for groups, that is the student's group.

    Someone who is at the notebook is warned of each guess.
    """
    who = settings.whoami(student, course, term)
    if not has_a_person():
        return as_the_group(who)
    here = Path.cwd()
    if not str(student).strip() and not settings.given_id(here):
        print(
            f"Warning: you have given no id, so this is for your login name, {who.student!r}. Type "
            "your id on the start page, or in `student` above, and run this notebook again."
        )
    if not str(course).strip() and not settings.find_course_file(here):
        print(
            "Warning: this notebook cannot tell its course, so this is only for practice. If you "
            "have a course, get its homework on the start page, or run this notebook's \"Start "
            'here" cell if it has one. Then run the notebook again.'
        )
    return as_the_group(who)
