"""A student's copy of a homework: where it is, whose it is, and how far they have got."""

import ast
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.notebook_cells import Cell, read_cells
from labproof.course.travel.cells import luggage_in
from labproof.course.travel.luggage import Luggage
from labproof.errors import LabproofError
from labproof.labs import all_labs
from labproof.lesson.groups import GroupList
from labproof.lesson.own_lab import own_lab_file
from labproof.settings import (
    Course,
    find_course,
    find_course_file,
    find_workspace,
    given_id,
    read_course,
)
from labproof.student.arrival import carried_course_file

PRACTICE_FOLDER = "homework"  # in a workspace: the kit's own copies
_USES_THE_ID = re.compile(r"\b(whoami|drawn_task)\([^)]*\bstudent\b")


@dataclass(frozen=True)
class Homework:
    name: str
    folder: Path
    # If the student hands in from inside a notebook: that one, whatever it is called now.
    open_notebook: Path | None = None

    @property
    def has_its_own_folder(self) -> bool:
        """If not, it lies among other things, as in a folder of downloads."""
        return self.open_notebook is None or self.folder.name == self.name

    @cached_property
    def notebooks(self) -> dict[Path, list[Cell]]:
        """Each notebook with graded cells. The one that is most likely the homework comes first."""
        usual = self.open_notebook or self.folder / f"{self.name}-homework.ipynb"
        others = self.folder.glob("*.ipynb") if self.has_its_own_folder else []
        paths = [usual, *sorted(others, key=lambda path: (len(path.name), path.name))]
        read = {path: read_cells(path) for path in dict.fromkeys(paths)}
        return {path: cells for path, cells in read.items() if _graded_names(cells)}

    @cached_property
    def handouts(self) -> dict[Path, Luggage | None]:
        """One file for each of the course's notebooks, without copies, and what it carries."""
        handouts = {}
        seen: set[str] = set()
        for path, cells in self.notebooks.items():
            luggage = _luggage_of(cells)
            marks = {luggage.label.notebook} if luggage else _graded_names(cells)
            if not marks <= seen:
                handouts[path] = luggage
            seen |= marks | _graded_names(cells)
        return handouts

    @property
    def luggage(self) -> Luggage | None:
        return next((each for each in self.handouts.values() if each), None)

    @cached_property
    def course(self) -> Course:
        """The course that the notebook's own cells go by: see `arrival`."""
        carried = carried_course_file(self.luggage) if self.luggage else None
        own = read_course(carried) if carried else find_course(self.folder)
        # A later homework's file, or the exchange's, has the latest due dates.
        latest = find_course(find_workspace(self.folder) or self.folder)
        return latest if latest.draws_as(own) and find_course_file(self.folder) else own

    @property
    def groups(self) -> GroupList:
        return GroupList.read(self.folder, self.name, self.course)

    @property
    def student(self) -> str:
        """The id in the notebook's `student`, or else the one given for its folder, or ""."""
        return self.id_in_the_notebook or given_id(self.folder)

    @property
    def id_in_the_notebook(self) -> str:
        """Elsewhere than in the cell that is meant for it, `student` may be any variable."""
        asks_for_an_id = any(_USES_THE_ID.search(cell.code) for cell in self._cells)
        if not asks_for_an_id:
            return ""
        unmarked = [cell for cell in self._cells if not cell.is_marked]
        by_papermill = [
            cell for cell in unmarked if "injected-parameters" in str(cell.metadata.tags)
        ]
        typed = [_id_set_by(cell.code) for cell in [*by_papermill, *unmarked]]
        return next((each for each in typed if each is not None), "")

    @property
    def lab(self) -> str:
        """The lab whose proof it asks for, or "". A student may have cut that cell."""
        for name in _graded_names(self._cells):
            if name.startswith(PROOF_PREFIX):
                return name.removeprefix(PROOF_PREFIX)
        if os.path.isfile(self.folder / own_lab_file(self.name)):
            return self.name
        of_the_kit = [lab for lab in all_labs().values() if self.name in (lab.name, lab.homework)]
        return of_the_kit[0].name if of_the_kit else ""

    @property
    def answers(self) -> list[str]:
        return answers_in(self._cells)

    @property
    def answered(self) -> int:
        return count_answered(self.answers)

    @property
    def _cells(self) -> list[Cell]:
        return [cell for path in self.handouts for cell in self.notebooks[path]]


def find_homework(start: Path, name: str) -> Homework | None:
    """Return the homework in or below `start`. The course's copy comes before the kit's."""
    start = start.absolute()
    places = [start] if start.name == name else [start / name, start / PRACTICE_FOLDER / name]
    for place in places:
        if any(place.glob("*.ipynb")):
            return Homework(name, place)
    return None


def answers_in(cells: list[Cell]) -> list[str]:
    """Return the code of each cell that the student is to fill in."""
    code_cells = [cell for cell in cells if cell.cell_type == "code"]
    return [cell.code for cell in code_cells if cell.metadata.nbgrader.solution]


def count_answered(answers: list[str]) -> int:
    return len([code for code in answers if "NotImplementedError" not in code])


def _luggage_of(cells: list[Cell]) -> Luggage | None:
    try:
        return luggage_in(cell.code for cell in cells)
    except LabproofError:  # the grader leaves that cell out, so its damage must stop no hand-in
        return None


def _graded_names(cells: list[Cell]) -> set[str]:
    return {cell.metadata.nbgrader.grade_id for cell in cells if cell.metadata.nbgrader.grade}


def _id_set_by(code: str) -> str | None:
    """Return the text or the number that the code gives to `student`, or None if it gives none."""
    try:
        statements = ast.parse(code).body if "student" in code else []
    except (SyntaxError, ValueError):
        return None
    student = None
    for statement in statements:
        match statement:
            case ast.Assign(
                [ast.Name("student")], ast.Constant(str(value) | int(value))
            ) | ast.AnnAssign(ast.Name("student"), _, ast.Constant(str(value) | int(value))):
                student = str(value).strip()
    return student
