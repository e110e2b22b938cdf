"""One assignment: what is the same for every student who hands it in."""

import fnmatch
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nbformat import NotebookNode
from nbgrader import api
from nbgrader.converters import Autograde
from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme
from nbgrader.utils import find_all_files

from labproof.autograde.grading.preprocessors import Preprocessors, Resources
from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.template import Template, load_template
from labproof.autograde.options import LabProof
from labproof.course.layout import Layout
from labproof.course.private import check_private_folder, is_only_for_the_author, is_private
from labproof.course.submissions import Submissions
from labproof.errors import LabproofError
from labproof.labs import find_lab
from labproof.lesson.groups import GROUPS_FILE
from labproof.lesson.lab import Lab
from labproof.settings import COURSE_FILE, Course, find_course
from labproof.system.listing import copy_files
from labproof.system.packages import is_installed


@dataclass(frozen=True)
class Homework:
    name: str
    layout: Layout
    submissions: Submissions
    options: LabProof
    course: Course
    preprocessors: Preprocessors
    ignore: list[str]  # patterns of files that are never copied
    templates: list[Template]
    wanted: list[Template]  # those that --notebook asks for
    source_files: list[str]  # beside the source notebooks
    private_files: list[str]  # which only sealed tests get
    students_own: list[str]  # source files that a student's version replaces
    settings_files: dict[str, bytes]  # the course file and the groups, as at the start

    @classmethod
    def of(
        cls,
        submissions: Submissions,
        templates: list[Template],
        converter: Autograde,
        preprocessors: Preprocessors,
    ) -> Self:
        coursedir = converter.coursedir
        layout, name = submissions.layout, submissions.assignment
        wanted = [
            template
            for template in templates
            if fnmatch.fnmatchcase(template.name, coursedir.notebook_id)
        ]
        if not wanted:
            raise LabproofError(
                f"{name} has no notebook called {coursedir.notebook_id!r} in the gradebook. "
                f"Check --notebook, or run `nbgrader generate_assignment {name}`."
            )
        source = layout.source(name)
        check_private_folder(source)
        paths = find_all_files(str(source), [*coursedir.ignore, "*.ipynb"])
        names = [os.path.relpath(path, source) for path in paths]
        files = [each for each in names if not is_only_for_the_author(source, each)]
        return cls(
            name=name,
            layout=layout,
            submissions=submissions,
            options=LabProof(parent=converter),
            course=find_course(layout.root),
            preprocessors=preprocessors,
            ignore=coursedir.ignore,
            templates=templates,
            wanted=wanted,
            source_files=[each for each in files if not is_private(each)],
            private_files=[each for each in files if is_private(each)],
            students_own=converter.exclude_overwriting.get(name, []),
            settings_files=read_settings_files(layout, name),
        )

    @property
    def wants_every_notebook(self) -> bool:
        return len(self.wanted) == len(self.templates)

    @property
    def source_folder(self) -> Path:
        return self.layout.source(self.name)

    @property
    def instructors_files(self) -> list[str]:
        """The source files that replace a student's of the same name."""
        return [name for name in self.source_files if name not in self.students_own]

    def copy_source_files(self, names: Sequence[str], folder: Path) -> None:
        """Copy them as they are now, but the settings as they were at the start.

        The judge knows each file as it was in the trial, and takes an edit for the student's doing.
        Any other edit puts the result out of date, so the next run mends it. One of these may not.
        """
        copy_files(self.source_folder, names, folder)
        for name, content in self.settings_files.items():
            if name in names:
                (folder / name).write_bytes(content)

    def submitted_folder(self, student: str) -> Path:
        return self.submissions.folder(student)

    def autograded_folder(self, student: str) -> Path:
        return self.layout.folder("autograded", student, self.name)

    def lab(self, name: str) -> Lab:
        return find_lab(name, self.source_folder)

    def fetch_models(self) -> None:
        """Download the models of its proofs ahead: sandboxes and compute nodes have no network."""
        if not is_installed("huggingface_hub"):
            return  # only a submission that needs a model fails, and it says what to install
        for template in self.wanted:
            for cell in template.proof_cells:
                if model := self.lab(cell.proof_lab).model:
                    model.fetch()

    def most_hand_in(self, module: str) -> bool:
        """Whether over half of the submissions hold a module or a package of this name."""
        folders = [self.submissions.folders(student)[0] for student in self.submissions.names]
        holding = [
            folder
            for folder in folders
            if (folder / f"{module}.py").exists() or (folder / module).is_dir()
        ]
        return len(holding) > len(folders) / 2

    def resources(self, template: Template, student: str, stage: Path) -> Resources:
        """Return what nbgrader passes to a preprocessor beside the notebook."""
        return {
            "unique_key": template.name,
            "metadata": {"name": template.name, "path": str(stage)},
            "nbgrader": {
                "student": student,
                "assignment": self.name,
                "notebook": template.name,
                "db_url": self.layout.db_url,
            },
        }


def read_settings_files(layout: Layout, assignment: str) -> dict[str, bytes]:
    """Return the course file and the list of groups that go out with a homework, by name."""
    paths = [
        layout.source(assignment) / name for name in (COURSE_FILE, GROUPS_FILE.format(assignment))
    ]
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def load_templates(assignment: api.Assignment, layout: Layout) -> list[Template]:
    source = layout.source(assignment.name)
    release = layout.folder("release", ".", assignment.name)
    tests, rubric = ClearHiddenTests(config=layout.config), ClearMarkScheme(config=layout.config)
    marks = [
        (tests.begin_test_delimeter, tests.end_test_delimeter),
        (rubric.begin_mark_scheme_delimeter, rubric.end_mark_scheme_delimeter),
    ]
    return [load_template(notebook, source, release, marks) for notebook in assignment.notebooks]


def write_without_hidden_tests(notebook: NotebookNode, template: Template, folder: Path) -> None:
    """Write a copy for code that reads or `%run`s a notebook, with tests as students got them."""
    cells = []
    for cell in notebook.cells:
        wanted = template.cells.get(grade_id(cell))
        if wanted and wanted.locked:
            cells.append({**cell, "source": wanted.released})
        else:
            cells.append(cell)
    text = json.dumps({**notebook, "cells": cells})
    (folder / template.file_name).write_text(text, encoding="utf-8")
