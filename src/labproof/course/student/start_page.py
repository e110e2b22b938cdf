"""The page that `labproof lab` opens on: the labs in order, and what is done."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from labproof import kit
from labproof.course.student.hand_in import hand_in, homework_folder
from labproof.deadlines import local_time_text
from labproof.files import write_atomically
from labproof.labs import all_labs
from labproof.proof.files.notebook import printed_text
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.settings import Course, find_course

__all__ = ["hand_in", "show_progress"]

START_PAGE = "start.ipynb"
_TEMPLATE = kit.NOTEBOOKS / "start" / START_PAGE


def show_progress() -> None:
    from IPython.display import Markdown, display

    display(Markdown(_progress(Path.cwd())))


def write_start_page(folder: Path) -> None:
    """Only the table is renewed, so what a student typed on the page stays."""
    path = folder / START_PAGE
    with suppress(ValueError, LookupError, TypeError):  # theirs to mend or delete
        notebook = json.loads((path if path.exists() else _TEMPLATE).read_bytes())
        table = {
            "output_type": "display_data",
            "metadata": {},
            "data": {"text/markdown": _progress(folder)},
        }
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code" and "show_progress()" in "".join(cell["source"]):
                cell["outputs"] = [table]
        write_atomically(path, json.dumps(notebook, indent=1))


def _progress(folder: Path) -> str:
    course, labs = find_course(folder), all_labs().values()
    rows = ["| lab | minutes | done | homework | due |", "|:--|--:|:--|:--|:--|"]
    for lab in labs:
        opening = "".join(_cells(kit.NOTEBOOKS / f"{lab.name}.ipynb")[0]["source"])
        title, minutes = re.findall(r"(?s)# (.*?)\n.*\*\*Time\.\*\* (\d+)", opening)[0]
        blocks = find_blocks(printed_text(_cells(folder / "labs" / f"{lab.name}.ipynb")))
        done = "✓ proof printed" if any(isinstance(block, Proof) for block in blocks) else "not yet"
        homework = _homework(folder, lab.homework, course)
        rows.append(
            f"| {lab.week}. [{title}](labs/{lab.name}.ipynb) | {minutes} | {done} | {homework} |"
        )
    shipped = {lab.homework for lab in labs}
    own = (name for name in course.homework or () if name not in shipped and name.isalnum())
    rows += [
        f"| {name}, which comes with its homework | | | {_homework(folder, name, course)} |"
        for name in own
    ]
    return "\n".join(rows)


def _homework(folder: Path, name: str, course: Course) -> str:
    if not name or (course.homework is not None and name not in course.homework):
        return " | "
    due = (course.homework or {}).get(name)
    when = local_time_text(due, course.timezone) if due else ""
    if not (place := homework_folder(folder, name)):
        return f"{name}: not fetched | {when}"
    path = place / f"{name}-homework.ipynb"
    answers = [
        cell
        for cell in _cells(path)
        if cell["cell_type"] == "code" and cell["metadata"].get("nbgrader", {}).get("solution")
    ]
    given = sum("NotImplementedError" not in "".join(cell["source"]) for cell in answers)
    return f"[{name}]({path.relative_to(folder)}): {given} of {len(answers)} answered | {when}"


def _cells(path: Path) -> list[Any]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return list(json.loads(path.read_bytes())["cells"])
    return []
