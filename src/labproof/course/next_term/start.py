"""Making a new term's course from an old one."""

import os
from collections.abc import Sequence
from contextlib import chdir
from datetime import date
from pathlib import Path

from labproof.course.create import new_course_folder, start_gradebook_and_exchange
from labproof.course.gradebook import open_gradebook
from labproof.course.handouts import make_handout
from labproof.course.history import Cause
from labproof.course.layout import CONFIG_FILE, Layout
from labproof.course.marking import carry_rubrics
from labproof.course.next_term.config_file import detach_config
from labproof.course.next_term.course_file import left_to_fill_in, new_course_file
from labproof.course.next_term.dates import Shift, are_whole_years_apart
from labproof.course.next_term.files import Copier
from labproof.course.next_term.old_course import OldCourse, layout_from_inside
from labproof.course.roster import Student
from labproof.course.secret import ensure_secret
from labproof.course.update import apply_course_file
from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.settings import COURSE_FILE
from labproof.system.accounts import default_author


def start_next_term(
    folder: Path, old_folder: Path, term: str, students: Sequence[Student], first_due: date | None
) -> list[str]:
    """Make the course in `folder`, or nothing at all, and return lines for the instructor."""
    old = OldCourse.read(old_folder)
    folder = folder.resolve()
    _refuse_to_mix(old, folder, term)
    shift = _shift_of(old, term, first_due)

    with new_course_folder(folder), chdir(folder):  # a config's paths may be relative
        try:
            notes = _fill(folder, old, term, students, shift)
        except LabproofError as error:
            raise LabproofError(
                f"{error}\nNothing was made. The files in {folder} were copies of those in "
                f"{old.root}, so correct them there."
            ) from error
    return [*shift.lines(old.due_dates), *_notes_on(old, term, is_guessed=not first_due), *notes]


def _refuse_to_mix(old: OldCourse, folder: Path, term: str) -> None:
    if fold(term) == fold(old.term):
        raise LabproofError(
            f"{old.term!r} is the old course's term too, so students would draw the same problems. "
            "Give --term another name."
        )
    if folder.is_relative_to(old.root) or folder.is_relative_to(old.folder):
        raise LabproofError(
            f"{folder} is inside the old course. Name a folder beside it, such as "
            f"{old.folder.parent / 'next-term'}."
        )
    if os.path.lexists(folder / ".labproof"):
        raise LabproofError(f"{folder} already holds a course's .labproof folder. Name a new one.")


def _shift_of(old: OldCourse, term: str, first_due: date | None) -> Shift:
    if first_due is None:
        return Shift.between_terms(old.term, term, old.settings.timezone)
    earliest = min(filter(None, old.due_dates.values()), default=None)
    if earliest is None:
        raise LabproofError("The old course has no due dates to move. Leave out --first-due.")
    shift = Shift.onto_day(earliest, first_due, old.settings.timezone)
    if shift.days <= 0:
        raise LabproofError(
            f"--first-due {first_due} is not after the old course's first due date, so all work "
            "would be late. Check its year."
        )
    return shift


def _fill(
    folder: Path, old: OldCourse, term: str, students: Sequence[Student], shift: Shift
) -> list[str]:
    copier = Copier(old, folder)
    (folder / COURSE_FILE).write_text(new_course_file(old, term, shift), encoding="utf-8")
    copier.copy_own_files()
    named = copier.copy_what_the_config_names()
    notes = detach_config(old, folder, term)
    if named:
        notes.append(
            f"Copied because {CONFIG_FILE} names them, without tables, archives and logs: "
            f"{', '.join(named)}. Check that they hold nothing about last term's students."
        )
    layout = layout_from_inside(folder)
    copier.copy_remaining_sources(layout)
    start_gradebook_and_exchange(layout, students)
    _set_homework(layout, old, shift)
    carry_rubrics(old.layout, layout, Cause(default_author(), f"from the term {old.term}"))
    if left := copier.left_behind():
        notes.append(f"Not copied, so take along what you need: {', '.join(left)}.")
    return notes


def _set_homework(layout: Layout, old: OldCourse, shift: Shift) -> None:
    with layout.lock(), open_gradebook(layout) as book:
        ensure_secret(layout)
        for name, due in old.due_dates.items():
            book.add_assignment(name, duedate=shift.in_utc(due) if due else None)
    apply_course_file(layout)
    for name in old.due_dates:
        if not layout.folder("release", ".", name).exists():  # the course file does not list it
            make_handout(layout, name)


def _notes_on(old: OldCourse, term: str, is_guessed: bool) -> list[str]:
    notes = []
    has_dates = any(old.due_dates.values())
    if has_dates and is_guessed and not are_whole_years_apart(old.term, term):
        notes.append(
            f"Check these dates: {old.term!r} and {term!r} may not be whole years apart. To set "
            "them otherwise, delete the new folder and add --first-due DATE."
        )
    if has_dates and not old.settings.timezone:
        notes.append(f"Times keep their hour in UTC, since {COURSE_FILE} names no timezone.")
    if old.left_out:
        notes.append(
            f"Left out, for lack of a source or of a heading in {COURSE_FILE}: "
            f"{', '.join(old.left_out)}."
        )
    if old.term != old.settings.term:
        notes.append(f'In {old.course_file}, put `term = "{old.term}"` back, to match its grades.')
    return [*notes, *left_to_fill_in(old.settings)]
