"""The new term's `labproof.toml`: the old one with its comments, less what was only that term's."""

from datetime import datetime, time
from typing import Any

import tomlkit
from tomlkit.items import Item, Table

from labproof.course.next_term.dates import Shift
from labproof.course.next_term.old_course import OldCourse
from labproof.settings import CANVAS_GROUPS, COURSE_FILE, FORMAT, Course

_NEW_FILE = f"""\
# Students get this file with each homework. After editing it, run `labproof update`.
format = {FORMAT}
"""
# These stand in the lines that are left for the instructor to fill in.
_EXAMPLE_COURSE = 1234
_EXAMPLE_ASSIGNMENT = 5678
_END_OF_A_DAY = time(23, 59, 59)  # what a day alone means


def new_course_file(old: OldCourse, term: str, shift: Shift) -> str:
    text = old.course_file.read_text(encoding="utf-8-sig") if old.course_file else _NEW_FILE
    document: Any = tomlkit.parse(text)
    document["term"] = term
    for name, due in (old.settings.homework or {}).items():
        section, rules = document["homework"][name], old.settings.rules_of(name)
        if due:
            section["due"] = _written(shift.on_the_local_clock(due), has_zone=bool(shift.zone))
        if rules.canvas:
            _comment_out(section, "canvas", _EXAMPLE_ASSIGNMENT)
        if rules.groups not in ("", CANVAS_GROUPS):
            _comment_out(section, "groups", rules.groups)
    if old.settings.canvas:
        _comment_out_canvas(document, old.settings.canvas.url)
    return tomlkit.dumps(document)


def left_to_fill_in(old: Course) -> list[str]:
    """Return a sentence for each setting that the new file lacks."""
    notes = [
        f"{name} has no groups now, so each student works alone. To have groups, write a new "
        f"{rules.groups} and name it in {COURSE_FILE} before you hand the homework out."
        for name, rules in old.rules.items()
        if rules.groups not in ("", CANVAS_GROUPS)
    ]
    if old.canvas or any(rules.canvas for rules in old.rules.values()):
        notes.append(f"Give {COURSE_FILE} this term's course and assignment numbers in Canvas.")
    return notes


def _written(due: datetime, has_zone: bool) -> Item:
    """A course that names no zone needs one on each time."""
    if not has_zone:
        return tomlkit.value(due.isoformat(sep=" "))
    if due.time() == _END_OF_A_DAY:
        return tomlkit.value(due.date().isoformat())
    return tomlkit.value(due.replace(tzinfo=None).isoformat(sep=" "))


def _comment_out(section: Any, key: str, value: object) -> None:
    """Turn a setting into a comment that shows `value`, or delete it if it may share its line."""
    if _has_a_heading(section):
        section[key] = value
        section[key].trivia.indent += "# "
    else:
        del section[key]


def _comment_out_canvas(document: Any, url: str) -> None:
    """Deleting the section would take along the comments on the next one."""
    section = document["canvas"]
    if not _has_a_heading(section):
        del document["canvas"]
        return
    _comment_out(section, "url", url)
    _comment_out(section, "course", _EXAMPLE_COURSE)
    section.trivia.indent += "# "


def _has_a_heading(section: object) -> bool:
    """TOML can also write a section between braces, or with dots in its keys."""
    return isinstance(section, Table) and not section.is_super_table()
