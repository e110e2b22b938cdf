"""The assignment that the zip is for, as the instructor's course has it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import find_all_files

from labproof.autograde.gradescope.running.outcome import is_automatic
from labproof.course.grades.rows import (
    PROOF_PREFIX,
    AssignmentRows,
    GradedCell,
    connect,
    read_assignment,
    read_students,
)
from labproof.course.grades.term import refuse_another_term
from labproof.course.history.rules import CellKey, read_rules
from labproof.course.layout import Layout
from labproof.course.notebook_cells import read_cells
from labproof.course.private import check_private_folder, is_only_for_the_author
from labproof.course.roster import Student
from labproof.errors import LabproofError
from labproof.settings import STUDENT_VARIABLE, Course, find_course

# The ways in which a homework's code can learn whose it is.
_USES_THE_ID = re.compile(rf"\b(whoami|drawn_task|{STUDENT_VARIABLE})\b")


@dataclass(frozen=True)
class Assignment:
    layout: Layout
    course: Course
    rows: AssignmentRows
    students: Mapping[str, Student]
    voided: Collection[CellKey] = ()

    @classmethod
    def read(cls, layout: Layout, name: str) -> Self:
        course = find_course(layout.root)
        with connect(layout) as connection:
            refuse_another_term(layout, connection, course.term)
            rows, students = read_assignment(connection, name), read_students(connection)
            voided = read_rules(connection, name).voided
        assignment = cls(layout, course, rows, students, voided)
        check_private_folder(assignment.source)
        if not rows.notebooks:
            raise LabproofError(
                f"{name} has no notebook. Run `nbgrader generate_assignment {name}`."
            )
        for notebook in assignment.notebooks:
            if not notebook.is_file():
                raise LabproofError(
                    f"{notebook} is gone, and the autograder is checked with it. Put it back."
                )
        return assignment

    @property
    def name(self) -> str:
        return self.rows.name

    @property
    def source(self) -> Path:
        return self.layout.source(self.name)

    @property
    def notebooks(self) -> list[Path]:
        return [self.source / f"{name}.ipynb" for name in self.rows.notebooks]

    @cached_property
    def files(self) -> list[Path]:
        """The files in the source folder that grading may read."""
        ignored = CourseDirectory(config=self.layout.config).ignore
        paths = map(Path, sorted(find_all_files(str(self.source), ignored)))
        return [
            path
            for path in paths
            if not is_only_for_the_author(self.source, path.relative_to(self.source))
        ]

    @cached_property
    def code(self) -> list[str]:
        """The text of each cell and module that grading may run. A lesson is never run."""
        texts = []
        for name, rows in self.rows.notebooks.items():
            if rows.source_cells:
                texts += [cell.code for cell in read_cells(self.source / f"{name}.ipynb")]
                texts += [cell.source for cell in rows.source_cells if cell.cell_type == "code"]
        modules = [path for path in self.files if path.suffix == ".py"]
        return texts + [path.read_text("utf-8-sig", errors="replace") for path in modules]

    @property
    def proof_labs(self) -> list[str]:
        names = [name for name, _cell in self._graded if name.startswith(PROOF_PREFIX)]
        return [name.removeprefix(PROOF_PREFIX) for name in names]

    @property
    def id_decides(self) -> bool:
        return bool(self.proof_labs) or any(_USES_THE_ID.search(text) for text in self.code)

    @property
    def automatic_points(self) -> float:
        return sum(cell.max_score for name, cell in self._graded if is_automatic(name, cell))

    @property
    def marked_by_hand(self) -> list[tuple[str, GradedCell]]:
        return [(name, cell) for name, cell in self._graded if not is_automatic(name, cell)]

    @property
    def _graded(self) -> list[tuple[str, GradedCell]]:
        return [each for rows in self.rows.notebooks.values() for each in rows.graded.items()]
