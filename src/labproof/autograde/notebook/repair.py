"""Making a submitted notebook hold each of the instructor's cells once, as it was set."""

from collections import defaultdict
from typing import Any

from nbformat import NotebookNode, from_dict

from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.template import CellTemplate, Template

_SKIP_TAG = "skip-execution"


def repair(notebook: Any, template: Template) -> list[str]:
    """Mend `notebook` in place. Returns a note for each repair."""
    notes: list[str] = []
    places = _places(notebook.cells, template, notes)
    cells: list[Any] = []
    for index, cell in enumerate(notebook.cells):
        name = grade_id(cell)
        if name in places and index == places[name][-1]:
            cells.append(_as_set(cell, template.cells[name], notes))
        elif not (name in places and _is_piece(cell, template.cells[name])):
            cells.append(_rebuilt(cell, cell.get("cell_type"), cell.source))
    notebook.cells = _with_missing(cells, template, notes)

    # Fresh ids: copied cells share theirs, and older notebooks have none.
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    notebook.nbformat_minor = max(notebook.nbformat_minor, 5)
    if template.kernelspec:
        notebook.metadata.kernelspec = from_dict(template.kernelspec)
    return notes


def _places(cells: list[Any], template: Template, notes: list[str]) -> dict[str, list[int]]:
    """Where each of the instructor's cells stands. The last place is the one that counts."""
    places = defaultdict(list)
    for index, cell in enumerate(cells):
        if grade_id(cell) in template.cells:
            places[grade_id(cell)].append(index)

    unmarked = defaultdict(list)
    for index, cell in enumerate(cells):
        if grade_id(cell) not in template.cells:
            unmarked[cell.source.strip()].append(index)
    for name, wanted in template.cells.items():
        same_text = unmarked[wanted.released.strip()]
        if name not in places and wanted.locked and wanted.released.strip() and same_text:
            # Colab and some editors drop cell metadata.
            places[name].append(same_text.pop(0))
            cells[places[name][0]].metadata["nbgrader"] = {"grade_id": name}
            notes.append(f"Cell {name} had lost its grading marks and was known by its text.")
        elif len(places.get(name, ())) > 1:
            notes.append(f"Cell {name} was copied or split. It is graded once.")
            if wanted.solution:  # an answer counts before a copy that was left blank
                places[name].sort(key=lambda index: cells[index].source != wanted.source)
    return dict(places)


def _is_piece(cell: Any, wanted: CellTemplate) -> bool:
    """A spare copy or half of a locked cell, with no line of the student's own."""
    return wanted.locked and all(line.strip() in wanted.source for line in cell.source.splitlines())


def _as_set(cell: Any, wanted: CellTemplate, notes: list[str]) -> NotebookNode:
    rebuilt = _rebuilt(cell, wanted.cell_type, wanted.source if wanted.locked else cell.source)
    rebuilt.metadata.nbgrader = from_dict(wanted.metadata())
    if cell.get("cell_type") != wanted.cell_type:
        notes.append(f"Cell {wanted.name} was turned back into a {wanted.cell_type} cell.")
    if _SKIP_TAG in rebuilt.metadata.get("tags", ()) and wanted.locked:
        rebuilt.metadata.tags.remove(_SKIP_TAG)
        notes.append(f"Cell {wanted.name} was tagged {_SKIP_TAG}. It was run all the same.")
    return rebuilt


def _rebuilt(cell: Any, cell_type: object, source: str) -> NotebookNode:
    """A valid cell with `cell`'s tags, pictures and outputs, and none of its grading marks."""
    tags = cell.get("metadata", {}).get("tags")
    metadata = {"tags": sorted(set(map(str, tags)))} if isinstance(tags, list) else {}
    fields = {"cell_type": "raw", "source": source, "metadata": metadata}
    if cell_type == "code":
        fields |= {"cell_type": "code", "outputs": cell.get("outputs", [])}
        fields["execution_count"] = cell.get("execution_count")
    elif cell_type == "markdown":
        fields["cell_type"] = "markdown"
        if cell.get("attachments"):
            fields["attachments"] = cell["attachments"]
    return NotebookNode(fields, metadata=from_dict(metadata))


def _with_missing(cells: list[Any], template: Template, notes: list[str]) -> list[Any]:
    """Put each deleted cell back as late as its order allows, after whatever replaced it."""
    place = len(cells)
    present = {grade_id(cell): index for index, cell in enumerate(cells)}
    additions: dict[int, list[Any]] = defaultdict(list)
    for name, wanted in reversed(template.cells.items()):
        if name in present:
            place = present[name]
        elif wanted.locked or wanted.points is not None:
            # An answer's stub would overwrite a definition that the student made elsewhere.
            source = wanted.source if wanted.locked else ""
            cell = _rebuilt({}, wanted.cell_type, source)
            cell.metadata.nbgrader = from_dict(wanted.metadata())
            additions[place].insert(0, cell)
    for place in sorted(additions):
        notes += [f"Cell {grade_id(c)} was missing and was put back." for c in additions[place]]
    for place in sorted(additions, reverse=True):
        cells[place:place] = additions[place]
    return cells
