"""The course in the zip: one assignment, with no students, no work and no due date."""

import csv
import shutil
from pathlib import Path

import tomlkit
from nbgrader import api
from sqlalchemy import insert, select, update

from labproof.autograde.gradescope.making.assignment import Assignment
from labproof.autograde.gradescope.making.config_file import (
    ORIGINAL_CONFIG,
    GradingConfig,
    other_languages,
)
from labproof.autograde.gradescope.making.rendering import render
from labproof.autograde.sandbox import account
from labproof.course.grades.rows import connect
from labproof.course.groups import Groups
from labproof.course.layout import CONFIG_FILE, Layout
from labproof.course.secret import ensure_secret, secret_file
from labproof.settings import COURSE_FILE, find_course_file

_COURSE_ID = "gradescope"
_GROUPS_FILE = "groups.csv"


def write_course(assignment: Assignment, config: GradingConfig, root: Path) -> None:
    layout, name = assignment.layout, assignment.name
    small = Layout.of(root, {})
    for path in assignment.files:
        _copy(path, small.source(name) / path.relative_to(assignment.source))
    for path in layout.folder("release", ".", name).glob("*.ipynb"):
        _copy(path, small.folder("release", ".", name) / path.name)
    _write_config(assignment, config, root)
    _write_course_file(assignment, root)
    _write_gradebook(assignment, small)
    if layout.config.LabProof.get("sealed"):
        with layout.lock():
            ensure_secret(layout)
        _copy(secret_file(layout), secret_file(small))


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def _write_config(assignment: Assignment, config: GradingConfig, root: Path) -> None:
    for path in config.modules:
        _copy(path, root / path.relative_to(assignment.layout.root))
    if config.from_code:
        _copy(assignment.layout.root / CONFIG_FILE, root / ORIGINAL_CONFIG)
    text = render(
        "nbgrader_config.py.j2",
        config=config,
        original=ORIGINAL_CONFIG,
        course_id=_COURSE_ID,
        user_variable=account.VARIABLE,
        is_python=not other_languages(assignment),
    )
    (root / CONFIG_FILE).write_text(text, encoding="utf-8")


def _write_course_file(assignment: Assignment, root: Path) -> None:
    """Write it even for a course that has none, so that no other is found above the folder."""
    path = find_course_file(assignment.layout.root)
    settings = tomlkit.parse(path.read_text(encoding="utf-8-sig")).unwrap() if path else {}
    rules = settings.get("homework", {}).get(assignment.name, {})
    for unused in ("due", "canvas", "groups"):
        rules.pop(unused, None)
    for unused in ("late", "canvas", "install"):
        settings.pop(unused, None)
    groups = Groups.read(assignment.layout, assignment.name)
    if groups.all:
        rules["groups"] = _GROUPS_FILE
        _write_groups(groups, root / _GROUPS_FILE)
    settings["homework"] = {assignment.name: rules}
    (root / COURSE_FILE).write_text(tomlkit.dumps(settings), encoding="utf-8")


def _write_groups(groups: Groups, path: Path) -> None:
    """The course's own file may have more columns, or be Canvas's."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["group", "student"])
        writer.writerows([group.name, member] for group in groups.all for member in group.members)


def _write_gradebook(assignment: Assignment, small: Layout) -> None:
    """Copy the rows that set the assignment into a new gradebook. None is about a student."""
    tables = api.Base.metadata.tables
    assignments, notebooks, cells = tables["assignment"], tables["notebook"], tables["base_cell"]
    assignment_id = select(assignments.c.id).where(assignments.c.name == assignment.name)
    notebook_ids = select(notebooks.c.id).where(notebooks.c.assignment_id.in_(assignment_id))
    cell_ids = select(cells.c.id).where(cells.c.notebook_id.in_(notebook_ids))
    wanted = {  # by table: a column, and the values that it may have
        "assignment": ("id", assignment_id),
        "notebook": ("id", notebook_ids),
        "base_cell": ("id", cell_ids),
        "grade_cells": ("id", cell_ids),
        "solution_cells": ("id", cell_ids),
        "task_cells": ("id", cell_ids),
        "source_cell": ("notebook_id", notebook_ids),
    }
    with connect(assignment.layout) as original, api.Gradebook(small.db_url, _COURSE_ID) as book:
        for name, (column, values) in wanted.items():
            table = tables[name]
            condition = table.c[column].in_(values)
            for row in original.execute(select(table).where(condition)).mappings():
                book.db.execute(insert(table).values(**row))
        book.db.execute(update(assignments).values(duedate=None, course_id=_COURSE_ID))
        book.db.commit()
