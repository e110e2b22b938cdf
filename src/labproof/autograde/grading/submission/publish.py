"""The last step: move a scored submission to `autograded/`, where feedback is made from it."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.preprocessors import preprocess
from labproof.autograde.grading.submission.values import Scored
from labproof.autograde.notebook.read import grade_id, with_cells
from labproof.autograde.notebook.template import Template
from labproof.course.layout import RECEIPTS
from labproof.course.markdown import code_block, escape_markdown
from labproof.course.records import STAMP_KEY
from labproof.system.listing import copy_files

_NOTES_HEADING = "**Notes from the grader**"


def publish(homework: Homework, scored: Scored, stamp: str) -> None:
    """Move in the stage, and the executed notebooks with their notes and this stamp."""
    stage = scored.stage
    for template in homework.wanted:
        if template.name not in scored.notebooks:
            continue
        resources = homework.resources(template, scored.student, stage)
        steps = homework.preprocessors.after_saving
        notebook = preprocess(steps, scored.notebooks[template.name], resources)
        notebook = _for_feedback(notebook, template, scored.notes)
        notebook.metadata[STAMP_KEY] = stamp
        text = nbformat.v4.writes(notebook) + "\n"
        (stage / template.file_name).write_text(text, encoding="utf-8")

    for name in RECEIPTS:  # student code may have changed them
        _remove(stage / name)
    copy_files(homework.submitted_folder(scored.student), scored.receipts, stage)

    autograded = homework.autograded_folder(scored.student)
    autograded.mkdir(parents=True, exist_ok=True)
    for entry in stage.iterdir():
        _remove(autograded / entry.name)
        shutil.move(entry, autograded / entry.name)


def withdraw(homework: Homework, student: str) -> None:
    """Remove the earlier result's files."""
    autograded = homework.autograded_folder(student)
    if homework.wants_every_notebook:
        _remove(autograded)
    for template in homework.wanted:
        _remove(autograded / template.file_name)


def without_notes(published: NotebookNode) -> NotebookNode:
    cells = [cell for cell in published.cells if not cell.source.startswith(_NOTES_HEADING)]
    return with_cells(published, cells)


def _for_feedback(notebook: NotebookNode, template: Template, notes: Sequence[str]) -> NotebookNode:
    """Return it with the notes at the top, and with a pasted proof kept line by line."""
    cells = []
    if notes:
        items = "".join(f"\n- {escape_markdown(note)}" for note in notes)
        cells.append(new_markdown_cell(f"{_NOTES_HEADING}\n{items}"))
    proof_cells = [cell.name for cell in template.proof_cells]
    for cell in notebook.cells:
        if grade_id(cell) in proof_cells and _is_pasted_text(cell.source):
            cells.append(NotebookNode(cell, source=code_block(cell.source)))
        else:
            cells.append(cell)
    return with_cells(notebook, cells)


def _is_pasted_text(source: str) -> bool:
    """Whether it is several lines, which Markdown would run together, with no fence or picture."""
    return "\n" in source.strip() and not re.search(r"```|!\[", source)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
