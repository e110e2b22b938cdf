"""Feedback pages that keep hidden tests, and the secrets in a pasted log, out of sight."""

from pathlib import Path
from typing import Any

from nbconvert.exporters import HTMLExporter
from nbgrader.preprocessors import ClearHiddenTests
from nbgrader.utils import is_grade

from labproof.autograde.notebook.read import grade_id
from labproof.autograde.options import LabProof
from labproof.autograde.plugin.self_contained import self_contained
from labproof.course.gradebook import PROOF_PREFIX
from labproof.proof.masking import mask


class FeedbackExporter(HTMLExporter):
    def from_notebook_node(self, nb: Any, resources: Any = None, **kw: Any) -> Any:
        if LabProof(parent=self).hide_tests:
            # Only its own section: it warns of the others that nbconvert adds.
            clear = ClearHiddenTests(**self.config.ClearHiddenTests)
            for cell in filter(is_grade, nb.cells):
                if _is_test(cell) and clear.begin_test_delimeter in cell.source:
                    clear.preprocess_cell(cell, {}, 0)
                    _drop_tracebacks(cell)
        if not any(grade_id(cell).startswith(PROOF_PREFIX) for cell in nb.cells):
            return super().from_notebook_node(nb, resources, **kw)
        for cell in nb.cells:
            _mask_pasted_text(cell)
        page, resources = super().from_notebook_node(nb, resources, **kw)
        return self_contained(page, Path(resources["metadata"]["path"])), resources


def _is_test(cell: Any) -> bool:
    return bool(cell.cell_type == "code" and not cell.metadata.nbgrader.get("solution"))


def _mask_pasted_text(cell: Any) -> None:
    cell.source = mask(cell.source)
    for output in cell.get("outputs", []):
        if "text" in output:
            output.text = mask(output.text)
        if "traceback" in output:
            output.traceback = list(map(mask, output.traceback))
        if "text/plain" in output.get("data", {}):
            output.data["text/plain"] = mask(output.data["text/plain"])


def _drop_tracebacks(cell: Any) -> None:
    """A traceback quotes the lines around the one that failed."""
    for output in cell.outputs:
        if output.output_type == "error":
            output.traceback = [f"{output.ename}: {output.evalue}"]
