"""What a marker judges in one student's work, and whether that is the same as in another's.

It follows `autograde/notebook/answers.py`, which decides for how long a mark holds.
"""

import filecmp
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path, PurePath

from labproof.course.authoring.build import built_tasks
from labproof.course.fingerprints import file_hash, value_hash
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import RECEIPTS
from labproof.course.review.notebooks import Cell, cells_above, read_notebook
from labproof.errors import LabproofError
from labproof.lesson.tasks import Tasks, drawn_variant
from labproof.proof.files.archives import is_clutter
from labproof.settings import COURSE_FILE
from labproof.system.listing import is_file_within, list_files

_MOST_PRINTOUTS = 3


class Kind(StrEnum):
    WRITTEN = "written answer"
    CODE = "code, marked by hand"
    TASK = "task"
    TEST = "test"
    PROOF = "proof"


@dataclass(frozen=True)
class Handout:
    """One notebook as students got it. They can edit their copy of a question, but not this."""

    name: str
    cells: list[Cell]
    known: frozenset[str]  # the names of the cells that nbgrader keeps
    locked: frozenset[str]
    tasks: Tasks
    pictures: Mapping[str, Path]  # the files that its text may link to

    @classmethod
    def read(cls, snapshot: Snapshot, notebook: str) -> "Handout":
        layout, assignment = snapshot.layout, snapshot.rows.name
        source = layout.source(assignment)
        released = layout.folder("release", ".", assignment)
        file_name = f"{notebook}.ipynb"
        stored = snapshot.rows.notebooks[notebook].source_cells
        return cls(
            name=notebook,
            cells=read_notebook(released / file_name) or read_notebook(source / file_name),
            known=frozenset(cell.name for cell in stored),
            locked=frozenset(cell.name for cell in stored if cell.locked),
            tasks=built_tasks(source),
            pictures=_files_in(source),
        )

    def kind_of(self, name: str) -> Kind:
        cell = next((cell for cell in self.cells if cell.name == name), None)
        if name.startswith(PROOF_PREFIX):
            return Kind.PROOF
        if cell is None:
            return Kind.WRITTEN
        if cell.marks.task:
            return Kind.TASK
        if cell.is_test:
            return Kind.TEST
        return Kind.CODE if cell.is_code else Kind.WRITTEN

    def question(self, name: str) -> list[Cell]:
        """Return the text that asks for this cell: the last stretch of it above, or the task."""
        if self.kind_of(name) is Kind.TASK:
            return [cell for cell in self.cells if cell.name == name]
        found: list[Cell] = []
        for cell in cells_above(self.cells, name):
            ends_a_question = cell.marks.grade or cell.marks.solution or cell.marks.task
            if ends_a_question and found:
                break
            if not ends_a_question and not cell.is_code:
                found.insert(0, cell)
        return found

    def is_given(self, cell: Cell) -> bool:
        """Whether the instructor wrote all of it."""
        if cell.name in self.known:
            return cell.name in self.locked
        return cell.source.strip() in self._texts and not cell.attachments

    @cached_property
    def _texts(self) -> set[str]:
        return {"", *(cell.source.strip() for cell in self.cells if not cell.marks.solution)}


@dataclass(frozen=True)
class Answer:
    """All that is shown for one question."""

    test: list[Cell]  # the test itself, if the question is one
    cells: list[Cell]
    saved_outputs: list[Cell]  # of those cells, if the student's run printed something else
    files: Mapping[str, Path]  # those that the cells name or could import
    saved_above: list[Cell]  # the nearest cells with output, as the student saved them
    graded_above: list[Cell]  # and as the grader ran them
    variants: Mapping[str, str]  # by task

    def fingerprint(self) -> str:
        parts = (self.test, self.cells, self.saved_outputs, self.saved_above, self.graded_above)
        cells = [[cell.contents for cell in part] for part in parts]
        files = {name: file_hash(path) for name, path in self.files.items()}
        return value_hash([cells, files, self.variants])


@dataclass(frozen=True)
class Work:
    """One student's copy of a notebook, and the files beside it."""

    snapshot: Snapshot
    handout: Handout
    student: str

    @property
    def path(self) -> Path:
        return self._folder / f"{self.handout.name}.ipynb"

    @cached_property
    def graded(self) -> list[Cell]:
        return _notebook_in(self._folder, self.path.name)

    @cached_property
    def saved(self) -> list[Cell]:
        """As it was handed in. A cell that the grader skips has its output only here."""
        result = self.snapshot.record(self.student).results.get(self.handout.name)
        name = (result and result.file_name) or self.path.name
        folders = self.snapshot.submissions.folders(self.student)
        return _notebook_in(folders[0], name) if folders else []

    @cached_property
    def files(self) -> dict[str, Path]:
        """The student's own files, and those that their code made."""
        files = _files_in(self._folder)
        return {name: path for name, path in files.items() if self._is_own_file(name)}

    def answer_to(self, name: str) -> Answer:
        kind = self.handout.kind_of(name)
        if kind is Kind.TEST:
            test = [cell for cell in self.graded if cell.name == name]
            code = [cell for cell in self._own(self.graded) if cell.is_code]
            return Answer(test, code, [], self._files_for(code, kind), [], [], self.variants)
        if kind is Kind.TASK:
            own = self._own(self.graded)
            saved_outputs = _other_outputs(self._own(self.saved), own)
            return Answer([], own, saved_outputs, self.files, [], [], self.variants)
        cells = self._cell_and_those_around(self.graded, name)
        return Answer(
            test=[],
            cells=cells,
            saved_outputs=_other_outputs(self._cell_and_those_around(self.saved, name), cells),
            files=self._files_for(cells, kind),
            saved_above=_printouts_above(self.saved, name),
            graded_above=_printouts_above(self.graded, name),
            variants=self.variants,
        )

    @cached_property
    def _folder(self) -> Path:
        return self.snapshot.layout.folder("autograded", self.student, self.snapshot.rows.name)

    @cached_property
    def variants(self) -> dict[str, str]:
        if not self.handout.tasks:
            return {}
        who = self.snapshot.course.identity(self.snapshot.submissions.drawn_for(self.student))
        return {
            task: drawn_variant(who, self.snapshot.rows.name, task, variants)
            for task, variants in self.handout.tasks.items()
        }

    def _is_own_file(self, name: str) -> bool:
        if name in (*RECEIPTS, COURSE_FILE) or name.endswith(".ipynb") or is_clutter(name):
            return False
        given = self.snapshot.layout.source(self.snapshot.rows.name) / name
        return not (given.is_file() and filecmp.cmp(given, self._folder / name))

    def _own(self, cells: Iterable[Cell]) -> list[Cell]:
        return [cell for cell in cells if not self.handout.is_given(cell)]

    def _cell_and_those_around(self, cells: list[Cell], name: str) -> list[Cell]:
        """Students often add cells, so take all of theirs between the instructor's two."""

        def is_unnamed(cell: Cell) -> bool:
            return cell.name not in self.handout.known

        from_here = list(itertools.dropwhile(lambda cell: cell.name != name, cells))
        above = self._own(itertools.takewhile(is_unnamed, cells_above(cells, name)))
        below = self._own(itertools.takewhile(is_unnamed, from_here[1:]))
        return [*reversed(above), *from_here[:1], *below]

    def _files_for(self, cells: list[Cell], kind: Kind) -> dict[str, Path]:
        text = "\n".join(cell.source for cell in cells).replace("%20", " ")
        is_code = kind in (Kind.CODE, Kind.TEST)
        return {
            name: path
            for name, path in self.files.items()
            if PurePath(name).name in text or (is_code and name.endswith(".py"))
        }


def _files_in(folder: Path) -> dict[str, Path]:
    """Return the files by name, without any link that leads out of the folder."""
    try:
        names = sorted(list_files(folder, ignore=["__pycache__", ".*"]).sizes)
    except (OSError, LabproofError):
        return {}
    return {name: folder / name for name in names}


def _notebook_in(folder: Path, name: str) -> list[Cell]:
    path = folder / name
    return read_notebook(path) if is_file_within(path, folder.resolve()) else []


def _other_outputs(saved: list[Cell], graded: list[Cell]) -> list[Cell]:
    """Return the saved outputs, unless they are the grader's. A GPU's may be only there."""
    as_saved, as_graded = (
        Cell(cell_type="code", source="", outputs=[each for cell in cells for each in cell.outputs])
        for cells in (saved, graded)
    )
    return [as_saved] if as_saved.outputs and as_saved.contents != as_graded.contents else []


def _printouts_above(cells: list[Cell], name: str) -> list[Cell]:
    """Return the outputs that a question may ask about: the last few since a test."""
    found = []
    for cell in itertools.takewhile(lambda each: not each.is_test, cells_above(cells, name)):
        if outputs := [output for output in cell.outputs if not output.shows_a_task]:
            found.append(Cell(cell_type="code", source="", outputs=outputs))
    return found[:_MOST_PRINTOUTS][::-1]
