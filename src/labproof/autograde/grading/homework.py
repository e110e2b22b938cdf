"""One assignment: what is the same for every student who hands it in."""

import fnmatch
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from nbgrader.utils import find_all_files

from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.template import Template, load_template
from labproof.autograde.options import LabProof
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.labs import find_lab
from labproof.lesson.lab import Lab
from labproof.settings import Course, find_course
from labproof.system.listing import copy_files


@dataclass(frozen=True)
class Homework:
    name: str
    layout: Layout
    options: LabProof
    course: Course
    ignore: list[str]
    templates: list[Template]
    wanted: list[Template]  # those that --notebook asks for
    source_files: list[str]
    students_own: list[str]  # source files that a student's version replaces

    @classmethod
    def load(cls, stored: Any, converter: Any, layout: Layout) -> Self:
        source, release = (layout.folder(step, ".", stored.name) for step in ("source", "release"))
        templates = [load_template(notebook, source, release) for notebook in stored.notebooks]
        return cls.of(stored.name, templates, converter)

    @classmethod
    def of(cls, name: str, templates: list[Template], converter: Any) -> Self:
        coursedir = converter.coursedir
        layout = Layout.of_coursedir(coursedir)
        source = layout.folder("source", ".", name)
        wanted = [t for t in templates if fnmatch.fnmatchcase(t.name, coursedir.notebook_id)]
        if not wanted:
            raise LabproofError(
                f"{name} has no notebook called {coursedir.notebook_id!r} in the gradebook. "
                f"Check --notebook, or run `nbgrader generate_assignment {name}`."
            )
        files = find_all_files(str(source), [*coursedir.ignore, "*.ipynb"])
        return cls(
            name=name,
            layout=layout,
            options=LabProof(parent=converter),
            course=find_course(layout.root),
            ignore=coursedir.ignore,
            templates=templates,
            wanted=wanted,
            source_files=[os.path.relpath(path, source) for path in files],
            students_own=converter.exclude_overwriting.get(name, []),
        )

    @property
    def is_whole(self) -> bool:
        return len(self.wanted) == len(self.templates)

    def lab(self, name: str) -> Lab:
        return find_lab(name, self.layout.folder("source", ".", self.name))

    def lacks_result(self, student: str, templates: list[Template]) -> bool:
        """Whether one of these notebooks was handed in and is not in `autograded/`."""
        given, graded = (
            self.layout.folder(s, student, self.name) for s in ("submitted", "autograded")
        )
        names = (f"{template.name}.ipynb" for template in templates)
        return any((given / name).exists() and not (graded / name).exists() for name in names)

    def copy_source_files(self, folder: Path, overwritten_only: bool = True) -> None:
        kept = self.students_own if overwritten_only else []
        names = [name for name in self.source_files if name not in kept]
        copy_files(self.layout.folder("source", ".", self.name), names, folder)

    @staticmethod
    def write_visible(notebook: Any, template: Template, folder: Path) -> None:
        """A copy for code that reads or `%run`s a notebook, with the tests as students got them."""
        cells = []
        for cell in notebook.cells:
            wanted = template.cells.get(grade_id(cell))
            cells.append({**cell, "source": wanted.released} if wanted and wanted.locked else cell)
        text = json.dumps({**notebook, "cells": cells})
        (folder / f"{template.name}.ipynb").write_text(text, encoding="utf-8")
