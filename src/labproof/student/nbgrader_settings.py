"""What a student's `nbgrader_config.py` calls, so that Validate and Submit agree with Hand in."""

from typing import TYPE_CHECKING

from traitlets.config import Config

from labproof.course.layout import read_config

if TYPE_CHECKING:
    from nbformat import NotebookNode

__all__ = ["configure"]


def configure(c: Config) -> None:
    c.Execute.on_notebook_complete = _after_validates_run
    if "submit" not in read_config().ExchangeFactory:  # a server may have another kind of exchange
        c.ExchangeFactory.submit = "labproof.student.submit.SubmitUnderTheId"


def _after_validates_run(notebook: "NotebookNode") -> None:
    from labproof.student.validate import show_what_the_grader_will_say

    show_what_the_grader_will_say(notebook)
