"""Giving the notebooks that a course releases their first and last cells."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from labproof.course.authoring.stamp import STAMP_KEY
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.layout import Layout
from labproof.course.lessons import (
    LESSONS_IN_A_HANDOUT,
    chosen_lessons,
    clean_lesson,
    edited_lessons,
)
from labproof.course.travel.cells import add_travel_cells
from labproof.course.travel.luggage import Label, Luggage
from labproof.settings import COURSE_FILE, Course, find_course, find_course_file
from labproof.system.listing import list_files

RELEASED_LABS = "labproof-labs"  # beside the handouts in `release/`
_MOST_FILES = 1_000_000


@dataclass(frozen=True)
class Place:
    """Which of a course's notebooks is being released."""

    layout: Layout
    assignment: str
    file_name: str


def is_made_for_labproof(source: NotebookNode) -> bool:
    """Any other notebook of the course goes out just as stock nbgrader makes it."""
    asks_for_proof = any(_name_of(cell).startswith(PROOF_PREFIX) for cell in source.cells)
    return asks_for_proof or STAMP_KEY in source.metadata or _is_a_lesson(source)


def tests_holding(marker: str, source: NotebookNode) -> list[str]:
    return [_name_of(cell) for cell in source.cells if _name_of(cell) and marker in cell.source]


def equip_handout(handout: NotebookNode, place: Place, hidden_tests: list[str]) -> None:
    """Add the cells to a notebook whose solutions are gone and whose files are in `release/`."""
    layout = place.layout
    course = find_course(layout.root)
    folder = layout.folder("release", ".", place.assignment)
    folder.mkdir(parents=True, exist_ok=True)  # nbgrader has not, if no file lies beside it
    _write_edited_lessons(layout, course, folder / LESSONS_IN_A_HANDOUT)
    leave_proof_cells_unchecked(handout)

    label = Label(notebook=place.file_name)
    if _is_a_lesson(handout):
        label.lesson_of = place.assignment
    else:
        students_own = layout.config.Autograde.get("exclude_overwriting", {})
        label.homework = place.assignment
        label.hidden_tests = hidden_tests
        if isinstance(students_own, dict):
            label.students_own = list(students_own.get(place.assignment, []))
    names = list_files(folder, most=_MOST_FILES).sizes
    beside = [name for name in names if "/" in name or not name.endswith(".ipynb")]
    luggage = Luggage.of_folder(label, folder, beside, json.dumps(handout, sort_keys=True))
    luggage.files[COURSE_FILE] = _course_file(layout)
    add_travel_cells(handout, luggage, course)
    handout.cells = [nbformat.from_dict(cell) for cell in handout.cells]


def leave_proof_cells_unchecked(handout: NotebookNode) -> None:
    """By its checksum Validate would call the cell unanswered, though the proof lies elsewhere."""
    for cell in handout["cells"]:
        if _name_of(cell).startswith(PROOF_PREFIX):
            cell["metadata"]["nbgrader"].pop("checksum", None)


def release_labs(layout: Layout, course: Course) -> None:
    """Write the course's labs to `release/`, each able to travel alone."""
    folder = layout.folder("release", ".", RELEASED_LABS)
    profiles = {f"sites/{path.name}": path for path in layout.root.glob("sites/*.toml")}
    files = {name: path.read_bytes() for name, path in profiles.items()}
    files[COURSE_FILE] = _course_file(layout)
    lessons = chosen_lessons(course, edited_lessons(layout))
    notebooks = {path.name: clean_lesson(path) for path in lessons.values()}
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for file_name, notebook in notebooks.items():
        add_travel_cells(notebook, Luggage(Label(notebook=file_name), files), course)
        (folder / file_name).write_text(json.dumps(notebook, indent=1), encoding="utf-8")


def _write_edited_lessons(layout: Layout, course: Course, folder: Path) -> None:
    edited = edited_lessons(layout)
    for name in chosen_lessons(course, edited).keys() & edited.keys():
        folder.mkdir(exist_ok=True)
        text = json.dumps(clean_lesson(edited[name]), indent=1)
        (folder / f"{name}.ipynb").write_text(text, encoding="utf-8")


def _course_file(layout: Layout) -> bytes:
    """A course with no file is the default course, and so is one whose file is empty."""
    path = find_course_file(layout.root)
    return path.read_bytes() if path else b""


def _is_a_lesson(notebook: NotebookNode) -> bool:
    return bool(notebook.metadata.get("labproof") == "lesson")


def _name_of(cell: NotebookNode) -> str:
    return str(cell["metadata"].get("nbgrader", {}).get("grade_id", ""))
