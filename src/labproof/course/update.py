"""Bringing a course in line with its file, and giving single students more time."""

import os
import shutil
import tempfile
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment, NbGraderException
from traitlets.config import Config

from labproof import kit
from labproof.course.gradebook import AssignmentGradebook
from labproof.course.layout import Layout
from labproof.course.steps import nbgrader_step
from labproof.deadlines import in_utc, shown
from labproof.errors import LabproofError, unknown
from labproof.proof.identity import fold
from labproof.settings import COURSE_FILE, find_course

_SHIPPED = kit.AUTOGRADER / "source"


def apply_course_file(layout: Layout) -> list[str]:
    """Returns a line on each homework."""
    course, lines = find_course(layout.root), []
    with layout.lock(), Gradebook(layout.existing_db_url(), layout.course_id) as book:
        stored = [assignment.name for assignment in book.assignments]
        names = stored if course.homework is None else list(course.homework)
        shipped = [path.name for path in _SHIPPED.iterdir()]
        for name in names:
            if name not in shipped and not layout.folder("source", ".", name).is_dir():
                raise unknown("homework in the kit or in source/", name, {*shipped, *stored})
        for name in (name for name in stored if name in shipped and name not in names):
            lines.append(_leave_out(layout, book, name))
        for name in names:
            _hand_out(layout, name)
            book.db.expire_all()
            writer = AssignmentGradebook.of(book, name, layout)
            writer.refresh_penalties()
            due = writer.assignment.duedate
            lines.append(
                f"{name}: {f'due {shown(due, course.timezone)}' if due else 'no due date'}"
            )
    return [
        *lines,
        "Homework that is already released needs `nbgrader release_assignment --force`.",
    ]


def grant_extension(layout: Layout, assignment: str, student: str, until: str) -> str:
    zone = find_course(layout.root).timezone
    moment = in_utc(until, zone, "The new due date")
    with layout.lock(), Gradebook(layout.existing_db_url(), layout.course_id) as book:
        known = {fold(each.id): each.id for each in book.students}
        if fold(student) not in known:
            raise LabproofError(
                f"The course has no student {student!r}. Check the id, or add them to the roster."
            )
        writer = AssignmentGradebook.of(book, assignment, layout)
        if not (due := writer.assignment.duedate):
            raise LabproofError(f"{assignment} has no due date. Set one in {COURSE_FILE}.")
        if moment < due:
            raise LabproofError(
                f"That is before everyone's due date, {shown(due, zone)}. Give a later one."
            )
        writer.extend(known[fold(student)], moment)
    return f"{known[fold(student)]} has until {shown(moment, zone)} for {assignment}."


def _hand_out(layout: Layout, name: str) -> None:
    source = layout.folder("source", ".", name)
    if not source.exists():
        shutil.copytree(_SHIPPED / name, source, copy_function=shutil.copyfile)
    # Released with the homework, which is how a student gets the course, the term and the site.
    for path in [*layout.root.glob(COURSE_FILE), *layout.root.glob("sites/*.toml")]:
        link = source / path.relative_to(layout.root)
        if not os.path.lexists(link):
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(os.path.relpath(path, link.parent))
    try:
        nbgrader_step(
            GenerateAssignment, layout.root, name, Config({"BaseConverter": {"force": True}})
        )
    except NbGraderException as error:
        raise LabproofError(f"nbgrader could not make the handout of {name}: see above.") from error


def _leave_out(layout: Layout, book: Gradebook, name: str) -> str:
    if layout.submitters(name) or book.find_assignment(name).submissions:
        return f"{name}: kept, because it has submissions or extensions"
    (layout.own_folder / "set-aside").mkdir(exist_ok=True)
    aside = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=layout.own_folder / "set-aside"))
    for step in ("source", "release"):
        if (folder := layout.folder(step, ".", name)).exists():
            shutil.move(folder, aside / step)
    book.remove_assignment(name)
    return f"{name}: left out; its files are in {aside}"
