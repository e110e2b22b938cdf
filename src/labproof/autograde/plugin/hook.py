"""Where labproof meets nbgrader's `Autograde`. `test_nbgrader_contract.py` watches these points.

nbgrader imports this module when it builds an `Autograde` whose config names `GradeEverything`.
"""

from contextlib import chdir
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import Autograde, NbGraderException

from labproof.autograde.grading.batch import grade_batch
from labproof.autograde.grading.selection import submission_folders
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.system.platforms import require_unix

_stock_init_notebooks = Autograde.init_notebooks


class GradeEverything(NotebookExporter):
    """nbgrader builds its exporter just before its loop over the submissions.

    This one grades them all at that moment, and leaves the loop nothing to do.
    """

    def __init__(self, parent: Autograde, **kwargs: Any) -> None:
        super().__init__(parent=parent, **kwargs)  # type: ignore[no-untyped-call]
        parent.assignments = {}
        try:
            require_unix("Grading")
            layout = Layout.of_coursedir(parent.coursedir)
            with chdir(layout.root):
                grade_batch(parent, self, layout)
        except (LabproofError, OSError, KeyboardInterrupt) as error:
            message = _explained(error)
            parent.log.error("%s", message)
            raise NbGraderException(message) from None


def _explained(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Grading was interrupted. Finished work is kept, and the next run does the rest."
    if isinstance(error, LabproofError):
        return str(error)
    return (
        f"Grading stopped: {error}. Check that the course's folder can be written to and that the "
        "disk has room, then grade again. Finished work is kept."
    )


def _init_notebooks(converter: Autograde) -> None:
    """Let grading start when no submission holds an .ipynb, as when each is only a proof.

    A course that has not called `configure` gets nbgrader's own method.
    """
    uses_labproof = issubclass(converter.exporter_class, GradeEverything)
    if uses_labproof and submission_folders(converter.coursedir):
        return
    _stock_init_notebooks(converter)


# With no notebook, nbgrader gives up before any extension point. So this one method is wrapped.
Autograde.init_notebooks = _init_notebooks
