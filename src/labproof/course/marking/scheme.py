"""A rubric from the mark scheme in a homework's source.

A line such as `- 2 points: names the cause` is an item. All else is a note for the markers.
"""

import re
from collections.abc import Sequence

from labproof.course.fingerprints import value_hash
from labproof.course.history.rules import CellKey
from labproof.course.layout import Layout
from labproof.course.marking.rubric import Item, Rubric
from labproof.course.notebook_cells import Cell, read_cells

_ITEM = re.compile(
    r"(?:[-*+•]|\d+[.)]) +[*(\[]*(?P<number>[-+−–]?(?:\d+(?:[.,]\d\d?\d?)?|\.\d+)) *"
    r"(?:points?|pts?|marks?)\b[*)\].]* *(?P<separator>[-:–—]?)\** *(?P<text>\S.*)",
    re.IGNORECASE,
)
# As in "2 points off for missing units", and not in "1 point: off by one at most".
_DEDUCTION = re.compile(r"(?:(?:taken )?off|deducted|deduction|penalty|lost|less)\b", re.IGNORECASE)
_ANOTHER_BULLET = re.compile(r"(?:[-*+•]|\d+[.)]) ")


def rubric_in_source(layout: Layout, assignment: str, question: CellKey) -> Rubric:
    """Read the mark schemes in the question's cell and above it, back to the last graded one."""
    settings = layout.config.ClearMarkScheme
    begin = settings.get("begin_mark_scheme_delimeter", "BEGIN MARK SCHEME")
    end = settings.get("end_mark_scheme_delimeter", "END MARK SCHEME")
    cells = read_cells(layout.source(assignment) / f"{question.notebook}.ipynb")
    lines: list[str] = []
    for cell in _cells_that_ask(cells, question.cell):
        lines += _lines_between(begin, end, cell)
    return parse_scheme(lines)


def parse_scheme(lines: Sequence[str]) -> Rubric:
    found: list[tuple[float, list[str]]] = []  # each item's points and lines
    notes = []
    is_in_an_item = False
    for line in lines:
        if start := _ITEM.fullmatch(line.strip()):
            number = re.sub("[−–]", "-", start["number"]).replace(",", ".")
            is_a_deduction = not start["separator"] and _DEDUCTION.match(start["text"])
            points = -abs(float(number)) if is_a_deduction else float(number)
            found.append((points, [start["text"]]))
            is_in_an_item = True
        elif is_in_an_item and line.strip() and not _ANOTHER_BULLET.match(line):
            found[-1][1].append(line.strip())
        else:
            notes.append(line)
            is_in_an_item = False
    items = []
    for place, (points, parts) in enumerate(found):
        text = " ".join(parts)
        items.append(Item(value_hash([place, text])[:12], text, points))
    return Rubric(tuple(items), "\n".join(notes).strip())


def _cells_that_ask(cells: Sequence[Cell], name: str) -> list[Cell]:
    since_the_last_graded: list[Cell] = []
    for cell in cells:
        marks = cell.metadata.nbgrader
        since_the_last_graded.append(cell)
        if marks.grade_id == name:
            return since_the_last_graded
        if marks.grade or marks.task:
            since_the_last_graded = []
    return []


def _lines_between(begin: str, end: str, cell: Cell) -> list[str]:
    lines = []
    is_inside = False
    for line in "".join(cell.source).splitlines():
        if begin in line or end in line:
            is_inside = begin in line
            lines.append("")
        elif is_inside:
            lines.append(re.sub(r"^\s*# ?", "", line) if cell.cell_type == "code" else line)
    return lines
