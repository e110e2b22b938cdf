"""Which labs a course has, in what order, and its own edited copies of them."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from labproof import kit
from labproof.course.layout import Layout
from labproof.course.notebook_cells import TYPED_ID, read_cells
from labproof.course.own_labs import own_homework_names
from labproof.course.travel.cells import JsonNotebook, without_travel_code
from labproof.errors import LabproofError, unknown
from labproof.labs import all_labs
from labproof.settings import COURSE_FILE, Course

LESSONS_IN_A_COURSE = "labs"
# Hidden, so that a student finds only the copy in their own `labs/`.
LESSONS_IN_A_HANDOUT = ".labs"
_SECRET_PART = re.compile(r"(?i)BEGIN[ _-]*(SOLUTION|HIDDEN[ _-]*TESTS|MARK[ _-]*SCHEME)")


def edited_lessons(layout: Layout) -> dict[str, Path]:
    return lessons_in(layout.root / LESSONS_IN_A_COURSE)


def lessons_in(folder: Path) -> dict[str, Path]:
    paths = sorted(folder.glob("*.ipynb"))
    return {path.stem: path for path in paths if re.fullmatch(r"[\w-]+", path.stem)}


def chosen_lessons(course: Course, edited: Mapping[str, Path]) -> dict[str, Path]:
    """Return the notebook of each of the course's labs, in order. An edited one comes first."""
    of_the_kit = {name: kit.NOTEBOOKS / f"{name}.ipynb" for name in all_labs()}
    known = of_the_kit | dict(edited)
    # Any other notebook must be listed: the folder may hold what is not meant for students.
    names = of_the_kit if course.labs is None else course.labs
    return {name: known[name] for name in names if name in known}


def clean_lesson(path: Path) -> JsonNotebook:
    """Return the notebook without what its author's own run left in it, such as their proof."""
    if not read_cells(path):
        raise LabproofError(f"{path} is not a readable notebook. Repair it, or move it away.")
    notebook: JsonNotebook = json.loads(path.read_bytes())
    notebook["metadata"].pop("widgets", None)
    notebook["cells"] = without_travel_code(notebook["cells"])
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    for cell in read_cells(path):
        if found := _SECRET_PART.search("".join(cell.source)):
            raise LabproofError(
                f"{path} holds the marker {found[0]!r}, and students get a lesson whole. Take the "
                "marked part out, or move the notebook away."
            )
        if found := TYPED_ID.search(cell.code):
            raise LabproofError(
                f"{path} has `{found[0]}`, so every proof would be for that id. "
                'Write `student = ""`.'
            )
    return notebook


def check_labs(layout: Layout, course: Course) -> list[str]:
    """Raise if the course file lists a lab that there is not, and return notes on the rest."""
    edited = edited_lessons(layout)
    known = {*all_labs(), *edited, *own_homework_names(layout)}
    for name in course.labs or ():
        if name not in known:
            raise LabproofError(f"Correct `labs` in {COURSE_FILE}: {unknown('lab', name, known)}")
    chosen = chosen_lessons(course, edited)
    notes = []
    for path in sorted((layout.root / LESSONS_IN_A_COURSE).glob("*.ipynb")):
        if chosen.get(path.stem) == path:
            clean_lesson(path)
            notes.append(f"lab {path.stem}: students get the course's own copy")
        else:
            notes.append(
                f"{path.name} in {LESSONS_IN_A_COURSE}/ goes to nobody: `labs` does not list it, "
                "or its name has more than letters, digits, _ and -"
            )
    for lab in all_labs().values():
        if lab.name not in chosen and lab.homework in (course.homework or ()):
            notes.append(
                f"{lab.homework}: needs a proof of lab {lab.name}, which `labs` leaves out"
            )
    return notes
