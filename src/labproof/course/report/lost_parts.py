"""Which parts of its tests a graded submission lost."""

import re
from collections import defaultdict
from pathlib import Path

from labproof.course.notebook_cells import Cell, read_cells

_LONGEST_TITLE = 60
_PRINTED_AS_LOST = re.compile(r"(?m)^0/[\d.]+ (?P<title>.+)")


def lost_parts(autograded: Path) -> dict[str, set[str]]:
    """Return the titles of the lost parts, by test cell, in a folder of graded notebooks."""
    titles: dict[str, set[str]] = defaultdict(set)
    for path in autograded.glob("*.ipynb"):
        for cell in read_cells(path):
            for title in _lost_in(cell):
                titles[cell.metadata.nbgrader.grade_id].add(title[:_LONGEST_TITLE])
    return dict(titles)


def _lost_in(cell: Cell) -> list[str]:
    for output in cell.outputs:
        if output.metadata.lost_parts is not None:
            return output.metadata.lost_parts
    return _lost_as_release_1_printed(cell)


def _lost_as_release_1_printed(cell: Cell) -> list[str]:
    """Read the titles from a cell that release 1 graded, whose `Marks` only printed them."""
    printed = "".join("".join(output.text) for output in cell.outputs)
    return _PRINTED_AS_LOST.findall(printed)
