"""The page that `labproof lab` opens on. Its notebook imports `show_progress`."""

import json
from pathlib import Path

from labproof import kit
from labproof.course.markdown import escape_markdown
from labproof.course.notebook_cells import read_cells
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.student.lab_verdicts import judge_new_proofs, known_verdicts
from labproof.student.progress import Progress
from labproof.student.table import progress_table

__all__ = ["show_progress"]

START_PAGE = "start.ipynb"
_TEMPLATE = kit.NOTEBOOKS / "start" / START_PAGE


def show_progress() -> None:
    """Show the current folder's id, its table of labs and homework, and the buttons."""
    from IPython.display import Markdown, display

    from labproof.lesson.frontend import has_a_person
    from labproof.student.start_widgets import StartWidgets

    if has_a_person():
        StartWidgets(Path.cwd()).show()
        return
    progress = Progress(Path.cwd())
    verdicts = judge_new_proofs(progress.folder, list(progress.proofs.values()))
    display(Markdown(progress_table(progress, verdicts)))


def write_start_page(folder: Path) -> None:
    """Write the page, or renew only its table, so that what a student typed on it stays."""
    page = folder / START_PAGE
    if page.exists() and not read_cells(page):
        return  # it is no notebook any more, and is the student's to mend or delete
    original = page if page.exists() else _TEMPLATE
    try:
        text = progress_table(Progress(folder), known_verdicts(folder))
    except LabproofError as error:
        text = escape_markdown(str(error))
    table = {"output_type": "display_data", "metadata": {}, "data": {"text/markdown": text}}
    notebook = json.loads(original.read_bytes())
    for stored, cell in zip(notebook["cells"], read_cells(original), strict=True):
        if "show_progress()" in cell.code:
            stored["outputs"] = [table]
            stored["metadata"]["jupyter"] = {"source_hidden": True}
    write_atomically(page, json.dumps(notebook, indent=1))
