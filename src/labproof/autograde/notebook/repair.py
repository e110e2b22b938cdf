"""Making a submitted notebook hold each of the instructor's cells once, as it was set."""

from collections import defaultdict
from dataclasses import dataclass

from nbformat import NotebookNode, from_dict
from nbgrader.utils import compute_checksum

from labproof.autograde.notebook.read import grade_id, with_cells
from labproof.autograde.notebook.template import CellTemplate, Template

_SKIP_TAG = "skip-execution"


@dataclass(frozen=True)
class Repaired:
    notebook: NotebookNode
    notes: tuple[str, ...]  # one for each repair


def repair(notebook: NotebookNode, template: Template) -> Repaired:
    """Return a repaired copy. `notebook` is left as it is."""
    notes: list[str] = []
    chosen = _choose_cells(notebook.cells, template, notes)
    cells = []
    for index, cell in enumerate(notebook.cells):
        if index in chosen:
            cells.append(_as_set(cell, chosen[index], notes))
        elif not _is_spare_piece(cell, template):
            cells.append(_rebuilt(cell, cell.get("cell_type"), cell.source))
    cells = _with_missing(cells, template, notes)

    # Fresh ids: copied cells share theirs, and older notebooks have none.
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    repaired = with_cells(notebook, cells)
    repaired.nbformat_minor = max(notebook.nbformat_minor, 5)
    if template.kernelspec:
        repaired.metadata.kernelspec = from_dict(template.kernelspec)
    return Repaired(repaired, tuple(notes))


def _choose_cells(
    cells: list[NotebookNode], template: Template, notes: list[str]
) -> dict[int, CellTemplate]:
    """Return, by index, the one cell that stands for each of the instructor's. Adds to `notes`."""
    by_name = defaultdict(list)
    unmarked_by_text = defaultdict(list)
    for index, cell in enumerate(cells):
        if grade_id(cell) in template.cells:
            by_name[grade_id(cell)].append(index)
        elif cell.source.strip():
            unmarked_by_text[cell.source.strip()].append(index)

    chosen = {}
    for name, wanted in template.cells.items():
        marked = by_name[name]
        same_text = unmarked_by_text[wanted.released.strip()]
        if len(marked) == 1:
            chosen[marked[0]] = wanted
        elif marked:
            chosen[_copy_that_counts(cells, marked, wanted)] = wanted
            notes.append(f"Cell {name} was copied or split. It is graded once.")
        elif wanted.locked and same_text:  # Colab and some editors drop cell metadata
            chosen[same_text.pop(0)] = wanted
            notes.append(f"Cell {name} had lost its grading marks and was known by its text.")
    return chosen


def _copy_that_counts(cells: list[NotebookNode], copies: list[int], wanted: CellTemplate) -> int:
    """Return the index of the last copy, or of an answer's last copy that is not blank."""
    answered = [index for index in copies if cells[index].source != wanted.source]
    if wanted.solution and answered:
        return answered[-1]
    return copies[-1]


def _is_spare_piece(cell: NotebookNode, template: Template) -> bool:
    """Whether it is a copy or a half of a locked cell, with no line of the student's own."""
    wanted = template.cells.get(grade_id(cell))
    if wanted is None or not wanted.locked:
        return False
    return all(line.strip() in wanted.source for line in cell.source.splitlines())


def _as_set(cell: NotebookNode, wanted: CellTemplate, notes: list[str]) -> NotebookNode:
    """Return the cell with the type, marks and locked text that it was given. Adds to `notes`."""
    rebuilt = _rebuilt(cell, wanted.cell_type, wanted.source if wanted.locked else cell.source)
    rebuilt.metadata.nbgrader = from_dict(wanted.metadata())
    if cell.get("cell_type") != wanted.cell_type:
        notes.append(f"Cell {wanted.name} was turned back into a {wanted.cell_type} cell.")
    if wanted.locked and _was_typed_into(cell, wanted):
        notes.append(f"Cell {wanted.name} is locked, so what was typed into it was left out.")
    if wanted.locked and _SKIP_TAG in rebuilt.metadata.get("tags", ()):
        rebuilt.metadata.tags.remove(_SKIP_TAG)
        notes.append(f"Cell {wanted.name} was tagged {_SKIP_TAG}. It was run all the same.")
    return rebuilt


def _was_typed_into(cell: NotebookNode, wanted: CellTemplate) -> bool:
    """Whether the cell has a line that the student wrote."""
    instructors = {line.strip() for line in f"{wanted.source}\n{wanted.released}".splitlines()}
    if all(line.strip() in instructors for line in cell.source.splitlines() if line.strip()):
        return False
    # The instructor may have changed the cell since. Its checksum is of the text that went out.
    as_given = cell.metadata.nbgrader if grade_id(cell) else {}
    if not isinstance(as_given.get("points", 0), int | float) or "checksum" not in as_given:
        return False
    as_typed = _rebuilt(cell, wanted.cell_type, cell.source.encode(errors="replace").decode())
    as_typed.metadata.nbgrader = from_dict(wanted.metadata())
    as_typed.metadata.nbgrader.points = as_given.get("points", 0)
    return bool(compute_checksum(as_typed) != as_given["checksum"])


def _rebuilt(cell: NotebookNode, cell_type: object, source: str) -> NotebookNode:
    """Return a valid cell with `cell`'s tags, pictures and outputs, and no grading marks."""
    rebuilt = NotebookNode(cell_type="raw", source=source, metadata=NotebookNode())
    tags = cell.get("metadata", {}).get("tags")
    if isinstance(tags, list):
        rebuilt.metadata.tags = sorted({str(tag) for tag in tags})
    if cell_type == "code":
        rebuilt.cell_type = "code"
        rebuilt.outputs = cell.get("outputs", [])
        rebuilt.execution_count = cell.get("execution_count")
    elif cell_type == "markdown":
        rebuilt.cell_type = "markdown"
        if cell.get("attachments"):
            rebuilt.attachments = cell["attachments"]
    return rebuilt


def _with_missing(
    cells: list[NotebookNode], template: Template, notes: list[str]
) -> list[NotebookNode]:
    """Return `cells` with each deleted one put back. Adds to `notes`.

    It goes as late as the homework's order allows, so that it follows whatever replaced it.
    """
    present = {grade_id(cell): index for index, cell in enumerate(cells)}
    missing_before: dict[int, list[CellTemplate]] = defaultdict(list)
    next_present = len(cells)
    for name, wanted in reversed(template.cells.items()):
        if name in present:
            next_present = present[name]
        elif wanted.locked or wanted.points is not None:
            missing_before[next_present].insert(0, wanted)

    complete = []
    for index in range(len(cells) + 1):
        for wanted in missing_before.get(index, ()):
            complete.append(_restored(wanted))
            notes.append(f"Cell {wanted.name} was missing and was put back.")
        if index < len(cells):
            complete.append(cells[index])
    return complete


def _restored(wanted: CellTemplate) -> NotebookNode:
    # An answer comes back empty: its stub would overwrite a definition made elsewhere.
    source = wanted.source if wanted.locked else ""
    cell = _rebuilt(NotebookNode(), wanted.cell_type, source)
    cell.metadata.nbgrader = from_dict(wanted.metadata())
    return cell
