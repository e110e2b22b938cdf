"""The page that `labproof lab` opens on: the labs in order, and what is done."""

import json
import re
from dataclasses import astuple, dataclass
from pathlib import Path

from labproof import kit
from labproof.course.notebook_cells import Cell, read_cells
from labproof.deadlines import local_time_text
from labproof.files import write_atomically
from labproof.labs import all_labs
from labproof.lesson.exercises.report import RESULT_FORMAT
from labproof.lesson.lab import Lab
from labproof.proof.files.notebook import printed_text
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.settings import Course, find_course
from labproof.student.hand_in import hand_in, homework_folder

# What the page itself imports.
__all__ = ["hand_in", "show_progress"]

START_PAGE = "start.ipynb"
_TEMPLATE = kit.NOTEBOOKS / "start" / START_PAGE
_HEADING = "| lab | minutes | exercises | done | homework | due |\n|:--|--:|:--|:--|:--|:--|"


@dataclass(frozen=True)
class _Row:
    """One row of the table, in Markdown."""

    lab: str
    minutes: str = ""
    exercises: str = ""
    done: str = ""
    homework: str = ""
    due: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(astuple(self))} |"


def show_progress() -> None:
    """Show the table of labs and homework for the current folder."""
    from IPython.display import Markdown, display

    display(Markdown(_progress_table(Path.cwd())))


def write_start_page(folder: Path) -> None:
    """Write the page, or renew only its table, so that what a student typed on it stays."""
    page = folder / START_PAGE
    if page.exists() and not read_cells(page):
        return  # it is no notebook any more, and is the student's to mend or delete
    original = page if page.exists() else _TEMPLATE
    table = {
        "output_type": "display_data",
        "metadata": {},
        "data": {"text/markdown": _progress_table(folder)},
    }
    notebook = json.loads(original.read_bytes())
    for stored, cell in zip(notebook["cells"], read_cells(original), strict=True):
        if "show_progress()" in cell.code:
            stored["outputs"] = [table]
    write_atomically(page, json.dumps(notebook, indent=1))


def _progress_table(folder: Path) -> str:
    course = find_course(folder)
    labs = all_labs().values()
    rows = [_kit_row(folder, lab, course) for lab in labs]
    kit_homework = {lab.homework for lab in labs}
    for name in course.homework or ():
        if name not in kit_homework and re.fullmatch(r"[\w-]+", name):
            rows.append(_own_row(folder, name, course))
    return "\n".join([_HEADING, *(str(row) for row in rows)])


def _kit_row(folder: Path, lab: Lab, course: Course) -> _Row:
    notebook = f"labs/{lab.name}.ipynb"
    cells = read_cells(folder / notebook)
    is_left_out = course.homework is not None and lab.homework not in course.homework
    has_homework = bool(lab.homework) and not is_left_out
    return _Row(
        lab=f"{lab.week}. [{lab.title or lab.name}]({notebook})",
        minutes=str(lab.minutes or ""),
        exercises=_exercise_progress(lab, cells),
        done="✓ proof printed" if _has_printed_a_proof(cells) else "not yet",
        homework=_homework_progress(folder, lab.homework) if has_homework else "",
        due=_due(lab.homework, course),
    )


def _own_row(folder: Path, name: str, course: Course) -> _Row:
    """Return the row for a homework that the course wrote itself."""
    place = homework_folder(folder, name)
    has_lab = place is not None and (place / f"{name}.ipynb").is_file()
    return _Row(
        lab=f"{name}, which comes with its homework" if has_lab else "",
        homework=_homework_progress(folder, name),
        due=_due(name, course),
    )


def _has_printed_a_proof(cells: list[Cell]) -> bool:
    printed = printed_text([cell.model_dump() for cell in cells])
    return any(isinstance(block, Proof) for block in find_blocks(printed))


def _exercise_progress(lab: Lab, cells: list[Cell]) -> str:
    """Count the exercises whose saved result, the last if there are several, says solved."""
    original = read_cells(kit.NOTEBOOKS / f"{lab.name}.ipynb")
    exercises = [cell for cell in original if cell.is_exercise]
    is_solved = {}
    for cell in cells:
        for output in cell.outputs:
            result = output.metadata.exercise
            if result and result.format == RESULT_FORMAT:
                is_solved[result.name] = result.solved
    return f"{sum(is_solved.values())} of {len(exercises)} solved" if exercises else ""


def _homework_progress(folder: Path, name: str) -> str:
    place = homework_folder(folder, name)
    if place is None:
        return f"{name}: not fetched"
    notebook = place / f"{name}-homework.ipynb"
    answers = [
        cell.code
        for cell in read_cells(notebook)
        if cell.cell_type == "code" and cell.metadata.nbgrader.solution
    ]
    answered = [code for code in answers if "NotImplementedError" not in code]
    return f"[{name}]({notebook.relative_to(folder)}): {len(answered)} of {len(answers)} answered"


def _due(homework: str, course: Course) -> str:
    due = course.homework.get(homework) if course.homework else None
    return local_time_text(due, course.timezone) if due else ""
