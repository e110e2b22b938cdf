"""The code that one student wrote, out of all that they handed in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from labproof.course.similar.cells import Cell, cells_in
from labproof.course.similar.handout import Handout
from labproof.errors import LabproofError
from labproof.proof.files.archives import is_clutter
from labproof.system.listing import list_files

MAX_CHARACTERS = 200_000
MAX_NOTEBOOKS = 50

# Browsers and mail programs add the second ending.
_NOTEBOOK_NAME = re.compile(r"\.ipynb(\.json|\.txt)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Answers:
    cells: list[Cell]
    problems: list[str]  # with the files that are left out


def notebooks_in(folder: Path) -> list[Path]:
    names = sorted(list_files(folder).sizes)
    return [folder / name for name in names if _NOTEBOOK_NAME.search(name) and not is_clutter(name)]


def answers_in(folder: Path, handout: Handout) -> Answers:
    """Return the student's own code cells, from every notebook that is this homework."""
    paths = notebooks_in(folder)
    if len(paths) > MAX_NOTEBOOKS:
        raise LabproofError(f"There are over {MAX_NOTEBOOKS} notebooks. Remove the extra ones.")
    own: dict[str, Cell] = {}  # by their text, so that two copies of a notebook count once
    problems = []
    has_homework = False
    for path in paths:
        try:
            cells = cells_in(path)
        except LabproofError as error:
            problems.append(str(error))
            continue
        if not _is_homework(path, cells, handout):  # such as a lab, handed in for its proof
            continue
        has_homework = True
        own.update({cell.source: cell for cell in cells if _is_own_code(cell, handout)})
        if sum(len(source) for source in own) > MAX_CHARACTERS:
            raise LabproofError(
                f"There are over {MAX_CHARACTERS:,} characters of code. Remove any pasted data."
            )
    if not has_homework and not problems:
        problems.append("No notebook is this homework. If one is, give it the handout's name.")
    return Answers(list(own.values()), problems)


def _is_own_code(cell: Cell, handout: Handout) -> bool:
    # A test from an earlier release of the handout has other text, and is still not theirs.
    is_given = cell.source.strip() in handout.texts or cell.name in handout.locked_names
    return cell.is_code and not is_given


def _is_homework(path: Path, cells: Sequence[Cell], handout: Handout) -> bool:
    """Whether it has the name of a notebook of the handout, or half of its graded cells."""
    names = {cell.name for cell in cells}
    texts = {cell.source.strip() for cell in cells}
    for notebook, given in handout.notebooks.items():
        # With no letter or digit on either side: `hw` is in `hw (1)`, and not in `hw2`.
        if re.search(rf"(?<![^\W_]){re.escape(notebook)}(?![^\W_])", path.name, re.IGNORECASE):
            return True
        marked = [cell for cell in given if cell.name]
        present = [cell for cell in marked if cell.name in names or cell.source.strip() in texts]
        if present and len(present) >= len(marked) / 2:
            return True
    return False
