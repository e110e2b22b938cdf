"""Feedback pages that can keep the hidden tests hidden."""

from typing import Any

from nbconvert.exporters import HTMLExporter
from nbgrader.preprocessors import ClearHiddenTests
from nbgrader.utils import is_grade

from labproof.autograde.options import LabProof


class FeedbackExporter(HTMLExporter):
    def from_notebook_node(self, nb: Any, resources: Any = None, **kw: Any) -> Any:
        if LabProof(parent=self).hide_tests:
            # Only its own section: it warns of the others that nbconvert adds.
            clear = ClearHiddenTests(**self.config.ClearHiddenTests)
            for cell in filter(is_grade, nb.cells):
                if _is_test(cell) and clear.begin_test_delimeter in cell.source:
                    clear.preprocess_cell(cell, {}, 0)
                    _drop_tracebacks(cell)
        return super().from_notebook_node(nb, resources, **kw)


def _is_test(cell: Any) -> bool:
    return bool(cell.cell_type == "code" and not cell.metadata.nbgrader.get("solution"))


def _drop_tracebacks(cell: Any) -> None:
    """A traceback quotes the lines around the one that failed."""
    for output in cell.outputs:
        if output.output_type == "error":
            output.traceback = [f"{output.ename}: {output.evalue}"]
