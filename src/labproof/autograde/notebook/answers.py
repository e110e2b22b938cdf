"""What a person reads when they mark each cell, as a hash. A mark holds while that is the same.

Records store these hashes: a change to a recipe sends every mark back to review.
"""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import PurePath

from nbformat import NotebookNode

from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.template import CellTemplate, Template
from labproof.course.fingerprints import value_hash
from labproof.course.records import Answer
from labproof.proof.verdict import Verdict

Files = Mapping[str, str]  # the hash of each of the student's files, by name


def answer_to(
    cell: CellTemplate, notebook: NotebookNode, template: Template, files: Files
) -> Answer:
    """Return the answer that a mark in this cell is for.

    For a written answer that is its cell and those below it, for a test all of the student's code,
    and for a task all of their work. So is any file that those cells name or could import.
    """
    own_cells = [each for each in notebook.cells if not _is_locked(each, template)]
    files = {name: digest for name, digest in files.items() if not name.endswith(".ipynb")}
    if cell.task:
        return Answer(value_hash([_contents(own_cells), files]))
    if cell.is_test:
        read = [each for each in own_cells if each.cell_type == "code"]
    else:
        read = _cell_and_those_below(notebook, cell.name, template)
        if read and read[0].source.strip() == cell.released.strip():  # then it may stand above
            read += _added_beside(cell.name, notebook, template)[0]
    used = _named_in(read, files)
    if cell.cell_type == "code":
        used |= {name: digest for name, digest in files.items() if name.endswith(".py")}
    return Answer(value_hash([_contents(read), used]))


def proof_in(
    cell: CellTemplate, notebook: NotebookNode, template: Template, files: Files, verdict: Verdict
) -> Answer:
    """Return the proof that a mark in this cell is for: what the verdict is about."""
    if verdict.lines and not verdict.in_picture:
        itself: object = [verdict.lines, verdict.runs]
    else:  # a verdict's source is a file's name, and perhaps a place inside the file
        itself = [digest for name, digest in files.items() if verdict.source.startswith(name)]
    pasted = _contents(_cell_and_those_below(notebook, cell.name, template))
    # Without the notebooks, so that mending one's code is not taken for offering another proof.
    others = {name: digest for name, digest in files.items() if not name.endswith(".ipynb")}
    return Answer(value_hash(itself), value_hash([pasted, others]), value_hash(files))


def has_added_cells_beside(name: str, notebook: NotebookNode, template: Template) -> bool:
    """Whether the student has written in new cells right above or below this one."""
    above, below = _added_beside(name, notebook, template)
    return any(cell.source.strip() for cell in (*above, *below))


def _added_beside(
    name: str, notebook: NotebookNode, template: Template
) -> tuple[list[NotebookNode], list[NotebookNode]]:
    given = [cell for each in (template.handout, template.source) if each for cell in each.cells]
    given_ids = {cell.get("id") for cell in given} - {None}
    given_texts = {cell.source.strip() for cell in given} - {""}

    def is_added(cell: NotebookNode) -> bool:
        is_given = cell.get("id") in given_ids or cell.source.strip() in given_texts
        return not is_given and grade_id(cell) not in template.cells

    place = [grade_id(cell) for cell in notebook.cells].index(name)
    above = takewhile(is_added, reversed(notebook.cells[:place]))
    below = takewhile(is_added, notebook.cells[place + 1 :])
    return list(above), list(below)


def _is_locked(cell: NotebookNode, template: Template) -> bool:
    wanted = template.cells.get(grade_id(cell))
    return wanted is not None and wanted.locked


def _cell_and_those_below(
    notebook: NotebookNode, name: str, template: Template
) -> list[NotebookNode]:
    """Students often go on in new cells, so take all up to the instructor's next one."""
    found: list[NotebookNode] = []
    for cell in notebook.cells:
        if grade_id(cell) == name:
            found.append(cell)
        elif found and grade_id(cell) in template.cells:
            break
        elif found:
            found.append(cell)
    return found


def _contents(cells: Sequence[NotebookNode]) -> list[object]:
    return [[cell.source.strip(), cell.get("attachments")] for cell in cells if cell.source.strip()]


def _named_in(cells: Sequence[NotebookNode], files: Files) -> dict[str, str]:
    text = "\n".join(cell.source for cell in cells).replace("%20", " ")
    return {name: digest for name, digest in files.items() if PurePath(name).name in text}
