"""Bringing a course in line with its file: its homework, handouts, due dates and penalties."""

import os
import shutil
import tempfile
from pathlib import Path

from nbgrader.api import Gradebook

from labproof import kit
from labproof.course.authoring.build import build_homework
from labproof.course.gradebook import AssignmentGradebook, open_gradebook
from labproof.course.grades.grade import Status, grade_of
from labproof.course.grades.rows import connect
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.term import refuse_another_term
from labproof.course.group_list import group_warnings
from labproof.course.handouts import make_handout
from labproof.course.layout import Layout
from labproof.course.lessons import check_labs
from labproof.course.marking.stored import rubric_warnings
from labproof.course.own_labs import own_homework_names
from labproof.course.travel.release import release_labs
from labproof.course.upkeep import adopt_earlier_results, catch_up, copy_due_date
from labproof.deadlines import local_time_text
from labproof.errors import LabproofError, unknown
from labproof.settings import COURSE_FILE, find_course
from labproof.system.platforms import is_windows

_KIT_SOURCES = kit.AUTOGRADER / "source"


def apply_course_file(layout: Layout) -> list[str]:
    """Make the course match `labproof.toml`, and return a line about each homework."""
    course = find_course(layout.root)
    # A shared server may have removed the kit's homework, to keep its solutions from students.
    in_kit = [path.name for path in _KIT_SOURCES.glob("*")]
    lines = check_labs(layout, course)
    with layout.lock(), open_gradebook(layout) as book:
        with connect(layout) as connection:
            refuse_another_term(layout, connection, course.term)
        in_gradebook = [assignment.name for assignment in book.assignments]
        if course.homework is None:
            wanted = list(dict.fromkeys([*in_gradebook, *own_homework_names(layout)]))
        else:
            wanted = list(course.homework)
        for name in wanted:
            if name in in_kit or layout.source(name).is_dir():
                continue
            if name in in_gradebook:
                raise LabproofError(
                    f"{layout.source(name)} is gone. Put it back, or give {COURSE_FILE} a heading "
                    "such as [homework.jobs] for each homework but that one."
                )
            raise unknown("homework in the kit or in source/", name, {*in_kit, *in_gradebook})

        for name in in_gradebook:
            if name in in_kit and name not in wanted:
                lines.append(_leave_out(layout, book, name))
        for name in wanted:
            lines += _renew_handout(layout, name, is_known=name in in_gradebook)
            book.db.expire_all()  # nbgrader has written through a connection of its own
            lines += _apply_deadline(layout, book, name)
        release_labs(layout, course)
    lines.append("Homework that is already released needs `nbgrader release_assignment --force`.")
    return lines


def _renew_handout(layout: Layout, name: str, is_known: bool) -> list[str]:
    """Build the homework and make its handout. The kit's is copied only if the course lacks it."""
    source = layout.source(name)
    is_copied = not source.exists()
    if is_copied:
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(_KIT_SOURCES / name, source, copy_function=shutil.copyfile, ignore=caches)
    try:
        _link_settings(layout, source)
        if is_known:
            adopt_earlier_results(Snapshot.read(layout, name))
        notes = build_homework(source, has_submissions=bool(layout.submitters(name)))
        make_handout(layout, name)
    except LabproofError:
        if is_copied:  # the gradebook may be of another version of it
            shutil.rmtree(source)
        raise
    return notes


def _link_settings(layout: Layout, source: Path) -> None:
    """These are released with the homework: a student gets the course, the term and the site."""
    for path in [*layout.root.glob(COURSE_FILE), *layout.root.glob("sites/*.toml")]:
        link = source / path.relative_to(layout.root)
        link.parent.mkdir(exist_ok=True)
        if is_windows() and not link.is_symlink():  # few users there may make a link
            shutil.copyfile(path, link)
        elif not os.path.lexists(link):
            link.symlink_to(os.path.relpath(path, link.parent))


def _apply_deadline(layout: Layout, book: Gradebook, name: str) -> list[str]:
    """Copy the due date and the penalties to the gradebook, and return lines on the homework."""
    gradebook = AssignmentGradebook(book, name)
    snapshot = Snapshot.read(layout, name)
    replaced = copy_due_date(snapshot, gradebook)
    catch_up(snapshot, gradebook)

    due = snapshot.lateness.due
    when = f"due {local_time_text(due, snapshot.course.timezone)}" if due else "no due date"
    lines = [replaced or f"{name}: {when}"]
    with gradebook.transaction() as connection:
        lines += rubric_warnings(layout, connection, name)
    lines += group_warnings(layout, name, snapshot.enrolled)
    graded = [student for student in snapshot.submissions.names if snapshot.record(student).results]
    if stale := [each for each in graded if grade_of(snapshot, each).status is Status.UNGRADED]:
        lines.append(
            f"{name}: {len(stale)} results are out of date. Run `nbgrader autograde {name}`."
        )
    return lines


def _leave_out(layout: Layout, book: Gradebook, name: str) -> str:
    """Set a homework aside unless students have work in it, and return a line that says which."""
    if layout.submitters(name) or book.find_assignment(name).submissions:
        return f"{name}: kept, because it has submissions or extensions"
    layout.set_aside_folder.mkdir(exist_ok=True)
    aside = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=layout.set_aside_folder))
    for step in ("source", "release"):
        folder = layout.folder(step, ".", name)
        if folder.exists():
            shutil.move(folder, aside / step)
    book.remove_assignment(name)
    return f"{name}: left out; its files are in {aside}"
