"""What a new term takes from the course of an old one. Nothing here writes."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from labproof import kit
from labproof.course.grades.rows import assignment_names, connect, read_assignment
from labproof.course.grades.term import term_of_grades
from labproof.course.layout import CONFIG_FILE, Layout
from labproof.errors import LabproofError
from labproof.settings import Course, find_course_file, read_course


@dataclass(frozen=True)
class OldCourse:
    folder: Path  # of its `nbgrader_config.py`, which may set the root elsewhere
    layout: Layout
    course_file: Path | None
    settings: Course
    term: str  # that of its grades, even if the course file has been edited since
    due_dates: Mapping[str, datetime | None]  # in UTC, of each homework that goes along
    left_out: Sequence[str]  # the gradebook's other homework

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / CONFIG_FILE).is_file():
            raise LabproofError(
                f"{folder} has no {CONFIG_FILE}, so it is no course. Give --from the folder that "
                "holds that file."
            )
        folder = folder.resolve()
        layout = layout_from_inside(folder)
        course_file = find_course_file(layout.root)
        settings = read_course(course_file) if course_file else Course()
        with connect(layout) as connection:
            names = assignment_names(connection)
            due_dates = {name: read_assignment(connection, name).due for name in names}
            term = term_of_grades(layout, connection) or settings.term
        for name, due in (settings.homework or {}).items():
            due_dates[name] = due or due_dates.get(name)
        left_out = [name for name in due_dates if not _goes_along(name, layout, settings)]
        kept = {name: due for name, due in due_dates.items() if name not in left_out}
        return cls(folder, layout, course_file, settings, term, kept, left_out)

    @property
    def root(self) -> Path:
        return self.layout.root.resolve()


def _goes_along(name: str, layout: Layout, settings: Course) -> bool:
    """Of the kit's homework, the course file's list decides, as it does in `labproof update`."""
    if settings.homework is not None:
        if name in settings.homework:
            return True
        if (kit.AUTOGRADER / "source" / name).is_dir():
            return False
    return layout.source(name).is_dir()


def layout_from_inside(folder: Path) -> Layout:
    """Read a course's config as nbgrader does when it is run in `folder`, and leave no cache."""
    search_path, wrote_no_bytecode = sys.path.copy(), sys.dont_write_bytecode
    sys.path.append(str(folder))
    sys.dont_write_bytecode = True
    try:
        with chdir(folder):
            return Layout.find(folder)
    finally:
        sys.path[:], sys.dont_write_bytecode = search_path, wrote_no_bytecode
