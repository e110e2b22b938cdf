"""The first and the last cell of a released notebook: writing them, and knowing them again."""

import json
import re
from collections.abc import Iterable
from typing import Any, TypeVar

from labproof.course.travel.luggage import Luggage
from labproof.settings import Course

JsonNotebook = dict[str, Any]
JsonCell = TypeVar("JsonCell", bound=dict[str, Any])

# Notebooks that students have are known by these three lines, so they must never change.
_FIRST_LINE = "# @title Start here: run this cell first."  # Colab shows a title, and hides the code
_LAST_CELLS_LINE = "# Hand in: run this cell when you are done."
_END = "# labproof wrote this cell, and the grader leaves it out."

_FIRST_CELL = """{first_line} {about}
import importlib.metadata
import subprocess
import sys

if not list(importlib.metadata.distributions(name="labproof")):
{install}

from labproof.student.first_cell import set_up  # If this line fails, upgrade labproof.

# The long line is a zip archive of the files that come with this notebook.
set_up(luggage="{luggage}")
{end}"""
_INSTALL = """\
    source = {source!r}
    print("Installing labproof from", source)
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", source]
    done = subprocess.run(pip, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(f"That failed. Show this to your instructor:\\n{{done.stderr}}")
    importlib.invalidate_caches()"""
_SAY_WHAT_TO_INSTALL = """\
    raise RuntimeError(
        "This notebook needs labproof, and your course has not said where to get it. Ask for its "
        "address, run `%pip install --no-deps ADDRESS` in a new cell, and run this cell again."
    )"""
_LAST_CELL = """{first_line}
from labproof.student.last_cell import offer_hand_in

offer_hand_in({homework!r})
{end}"""
_LUGGAGE = re.compile(r'(?m)^set_up\(luggage="(.*)"\)\s*$')
_FIRST_VERSION_WITH_CELL_IDS = 5


def add_travel_cells(notebook: JsonNotebook, luggage: Luggage, course: Course | None) -> None:
    """Put the two cells in. A lab gets only the first, and `course` is None for a practice copy."""
    source = course.install if course else ""
    first = _FIRST_CELL.format(
        first_line=_FIRST_LINE,
        about=_about(course),
        install=_INSTALL.format(source=source) if source else _SAY_WHAT_TO_INSTALL,
        luggage=luggage.as_text(),
        end=_END,
    )
    hidden = {"jupyter": {"source_hidden": True}, "cellView": "form"}
    notebook["cells"].insert(0, _cell(notebook, "labproof-first", first, hidden))
    if homework := luggage.label.homework:
        last = _LAST_CELL.format(first_line=_LAST_CELLS_LINE, homework=homework, end=_END)
        notebook["cells"].append(_cell(notebook, "labproof-last", last, {}))


def luggage_in(sources: Iterable[str]) -> Luggage | None:
    """Return what the notebook with these code cells carries, if it still has its first cell."""
    for source in sources:
        if _FIRST_LINE in source and (found := _LUGGAGE.search(source)):
            return Luggage.from_text(found[1])
    return None


def without_travel_code(cells: list[JsonCell]) -> list[JsonCell]:
    """Leave the two cells out. If a student has typed above or below our lines, that stays."""
    kept = []
    for cell in cells:
        source = "".join(cell["source"])
        rest = _without(_without(source, _FIRST_LINE), _LAST_CELLS_LINE)
        if rest == source:
            kept.append(cell)
        elif rest.strip():
            cell["source"] = rest
            kept.append(cell)
    return kept


def _without(source: str, first_line: str) -> str:
    before, _, from_there = source.partition(first_line)
    _, end, after = from_there.partition(_END)
    return before + after if end else source


def _about(course: Course | None) -> str:
    if course is None:
        return "This is the kit's practice copy."
    # Quoted, so that no name can end the comment's line.
    name, term = (json.dumps(text, ensure_ascii=False) for text in (course.name, course.term))
    return f"It is for course {name}, term {term}."


def _cell(notebook: JsonNotebook, name: str, source: str, metadata: object) -> dict[str, object]:
    cell = {"cell_type": "code", "execution_count": None, "metadata": metadata, "outputs": []}
    if notebook["nbformat_minor"] >= _FIRST_VERSION_WITH_CELL_IDS:
        cell["id"] = name
    return cell | {"source": source}
