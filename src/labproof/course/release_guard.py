"""Keeping solutions out of a handout, whether `labproof update` or nbgrader makes it."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, ClearSolutions
from nbgrader.utils import find_all_files
from traitlets.config import Config

from labproof.course.authoring.stamp import misnamed_files, notebook_file, unbuilt_warning
from labproof.course.grades.term import refuse_another_term
from labproof.course.group_list import write_group_list
from labproof.course.layout import Layout
from labproof.course.notebook_cells import TYPED_ID, read_cells
from labproof.course.private import check_private_folder, text_file
from labproof.course.travel.release import Place, equip_handout, is_made_for_labproof, tests_holding
from labproof.errors import LabproofError
from labproof.settings import PRIVATE_FOLDER, find_course

_WRONG_ANSWER = r"# ?%% +wrong="  # such a cell quotes the solution
_CHUNK_BYTES = 2**22
_OVERLAP_BYTES = 1000  # so that a marker which lies across two chunks is seen


class GuardedHandout(NotebookExporter):
    """nbgrader builds its exporter just before it removes the old handouts and copies files."""

    def __init__(self, parent: GenerateAssignment, **kwargs: Any) -> None:
        super().__init__(parent=parent, **kwargs)  # type: ignore[no-untyped-call]
        self._converter = parent
        markers = _markers(parent.config)
        layout = Layout.of_coursedir(parent.coursedir)
        for source, notebooks in parent.assignments.items():
            try:
                _refuse_another_term(parent, layout)
                check_private_folder(Path(source))
                write_group_list(layout, Path(source).name)
            except LabproofError as error:
                self.refuse(str(error))
            _leave_out_private(parent, source)
            others = find_all_files(source, [*parent.coursedir.ignore, "*.ipynb"])
            faults = [
                *_marked_files(others, markers),
                *_mistyped_markers(notebooks, markers),
                *misnamed_files(Path(source)),
                *_ids_left_in(Path(source)),
            ]
            if faults:
                self.refuse(f"No handout of {Path(source).name} was made. {' '.join(faults)}")
            if warning := unbuilt_warning(Path(source)):
                parent.log.warning("%s", warning)

    def _preprocess(
        self, nb: NotebookNode, resources: dict[str, Any]
    ) -> tuple[NotebookNode, dict[str, Any]]:
        """After nbgrader's own steps, give a notebook of ours what it needs to travel alone."""
        handout, resources = super()._preprocess(nb, resources)  # type: ignore[no-untyped-call]
        if is_made_for_labproof(nb):
            names = resources["nbgrader"]
            hidden_marker = ClearHiddenTests(config=self._converter.config).begin_test_delimeter
            layout = Layout.of_coursedir(self._converter.coursedir)
            place = Place(layout, names["assignment"], f"{names['notebook']}.ipynb")
            try:
                equip_handout(handout, place, tests_holding(hidden_marker, nb))
            except LabproofError as error:
                self.refuse(str(error))
        return handout, resources

    def refuse(self, message: str) -> None:
        """Stop as nbgrader's command and Formgrader expect, with the cause in their log."""
        self.log.error("%s", message)
        raise NbGraderException(message)


def _refuse_another_term(converter: GenerateAssignment, layout: Layout) -> None:
    """The handout carries the term, and work for another term could not be graded here."""
    if not converter.no_database:
        with Gradebook(converter.coursedir.db_url, layout.course_id) as book:
            refuse_another_term(layout, book.db.connection(), find_course(layout.root).term)


def _markers(config: Config) -> list[str]:
    """Return the course's markers for the beginning of a solution, hidden tests and a rubric."""
    return [
        ClearSolutions(config=config).begin_solution_delimeter,
        ClearHiddenTests(config=config).begin_test_delimeter,
        ClearMarkScheme(config=config).begin_mark_scheme_delimeter,
    ]


def _leave_out_private(converter: GenerateAssignment, source: str) -> None:
    """nbgrader takes a whole path as a pattern too, which spares a `private` further down."""
    pattern = glob.escape(os.path.join(source, PRIVATE_FOLDER))
    if pattern not in converter.coursedir.ignore:
        converter.coursedir.ignore = [*converter.coursedir.ignore, pattern]


def _ids_left_in(source: Path) -> Iterator[str]:
    """A sealed test goes by the source's `student`, so it would draw for that id alone."""
    cells = read_cells(notebook_file(source)) if text_file(source).is_file() else []
    for cell in cells:
        if found := TYPED_ID.search(cell.code):
            yield f'It has `{found[0]}`, so all would be graded as that id. Write `student = ""`.'


def _however_typed(marker: str) -> str:
    """Return the pattern of a comment that is this marker, in any case and spacing."""
    words = r"[ \t_-]*".join(map(re.escape, marker.split()))
    return rf"(?im:#[ \t]*{words}[ \t#]*\r?$)"


def _marked_files(paths: list[str], markers: list[str]) -> Iterator[str]:
    patterns = [pattern for each in markers for pattern in (re.escape(each), _however_typed(each))]
    any_marker = re.compile("|".join([*patterns, _WRONG_ANSWER]).encode())
    for path in map(Path, paths):
        if path.is_file() and (found := _search(path, any_marker)):
            yield (
                f"{path} holds the marker {found!r}, and students would get the file whole. "
                f"Move it to the homework's {PRIVATE_FOLDER}/ folder, or take the marked part out."
            )


def _search(path: Path, pattern: re.Pattern[bytes]) -> str:
    tail = b""
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            text = tail + chunk.replace(b"\0", b"")  # UTF-16 has a zero beside each letter
            if found := pattern.search(text):
                return found[0].decode().strip()
            tail = text[-_OVERLAP_BYTES:]
    return ""


def _mistyped_markers(notebooks: list[str], markers: list[str]) -> Iterator[str]:
    """nbgrader removes nothing after a marker that is not spelled exactly as the course has it."""
    for path in map(Path, notebooks):
        text = "\n".join("".join(cell.source) for cell in read_cells(path))
        for marker, usual in zip(markers, _markers(Config()), strict=True):
            for spelling in dict.fromkeys([marker, usual]):
                for line in re.findall(rf"(?m)^[ \t#]*{_however_typed(spelling)}", text):
                    if marker not in line:
                        yield f"{path.name} has {line.strip()!r}. Write it as ### {marker}."
