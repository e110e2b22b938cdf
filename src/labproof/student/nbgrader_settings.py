"""What a student's `nbgrader_config.py` calls, so that Validate and Submit agree with Hand in."""

import os
from typing import TYPE_CHECKING

from traitlets.config import Config

from labproof.course.layout import read_config

if TYPE_CHECKING:
    from nbformat import NotebookNode

__all__ = ["configure"]


def configure(c: Config) -> None:
    _hook_into_validate(c)
    if "submit" not in read_config().ExchangeFactory:  # a server may have another kind of exchange
        c.ExchangeFactory.submit = "labproof.student.submit.SubmitUnderTheId"


def _hook_into_validate(c: Config) -> None:
    """Validate calls no hook at the end of its run. So it is given one more cell, as the signal."""
    running: list[NotebookNode] = []

    def notebook_starts(notebook: "NotebookNode") -> None:
        from nbformat.v4 import new_markdown_cell

        if os.environ.get("NBGRADER_VALIDATING"):
            notebook.cells.append(new_markdown_cell())
            running.append(notebook)

    def cell_starts(cell: "NotebookNode", cell_index: int) -> None:
        if running and cell is running[-1].cells[-1]:
            from labproof.student.validate import show_what_the_grader_will_say

            show_what_the_grader_will_say(running.pop())

    # Not an object's methods: each setting would get its own copy of the object.
    c.Execute.on_notebook_start = notebook_starts
    c.Execute.on_cell_start = cell_starts
