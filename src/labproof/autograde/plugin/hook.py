"""Where labproof meets nbgrader's `Autograde`. `test_nbgrader_contract.py` watches these points."""

from contextlib import chdir
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import Autograde, BaseConverter, NbGraderException

from labproof.autograde.grading.selection import submission_folders
from labproof.errors import LabproofError


class GradeEverything(NotebookExporter):
    """nbgrader builds its exporter just before its loop over the submissions.

    This one grades them all at that moment, and leaves the loop nothing to do.
    """

    def __init__(self, parent: Any, **kwargs: Any) -> None:
        from labproof.autograde.grading.batch import grade_batch

        super().__init__(parent=parent, **kwargs)  # type: ignore[no-untyped-call]
        parent.assignments = {}
        try:
            with chdir(parent.coursedir.root):
                grade_batch(parent, self)
        except LabproofError as error:
            parent.log.error("%s", error)
            raise NbGraderException(str(error)) from None


def accept_submissions_without_notebooks() -> None:
    """Let grading start when no submission holds an .ipynb, as when one is only a proof.

    nbgrader gives up before any extension point in that case, so this one method is wrapped.
    """
    Autograde.init_notebooks = _init_notebooks


def _init_notebooks(converter: Any) -> None:
    ours = issubclass(converter.exporter_class, GradeEverything)
    if not (ours and submission_folders(converter.coursedir)):
        BaseConverter.init_notebooks(converter)
