"""Feedback pages that keep hidden tests, and the secrets in a pasted log, out of sight."""

from pathlib import Path
from typing import Any

from nbconvert.exporters import HTMLExporter
from nbformat import NotebookNode
from nbgrader.preprocessors import ClearHiddenTests
from nbgrader.utils import is_grade, is_solution

from labproof.autograde.notebook.read import grade_id
from labproof.autograde.options import LabProof
from labproof.autograde.plugin.self_contained import self_contained
from labproof.course.gradebook import PROOF_PREFIX
from labproof.proof.masking import mask


class FeedbackExporter(HTMLExporter):
    """The exporter that `nbgrader generate_feedback` uses in a course that calls `configure`.

    It hides tests if the course asks for that. Only the page of a homework with a proof is also
    masked and made self-contained: any other stays as nbgrader makes it.
    """

    def from_notebook_node(  # type: ignore[override]
        self, nb: NotebookNode, resources: dict[str, Any] | None = None, **kw: Any
    ) -> tuple[str, dict[str, Any]]:
        if LabProof(parent=self).hide_tests:
            self._remove_hidden_tests(nb)
        if not _asks_for_proof(nb):
            return super().from_notebook_node(nb, resources, **kw)

        for cell in nb.cells:
            _mask_pasted_text(cell)
        page, resources = super().from_notebook_node(nb, resources, **kw)
        students_folder = Path(resources["metadata"]["path"])
        return self_contained(page, students_folder), resources

    def _remove_hidden_tests(self, notebook: NotebookNode) -> None:
        # It gets only its own section of the config, as it warns of those that nbconvert adds.
        remover = ClearHiddenTests(**self.config.ClearHiddenTests)
        for index, cell in enumerate(notebook.cells):
            if _is_test(cell) and remover.begin_test_delimeter in cell.source:
                remover.preprocess_cell(cell, resources={}, cell_index=index)
                _drop_tracebacks(cell)


def _asks_for_proof(notebook: NotebookNode) -> bool:
    return any(grade_id(cell).startswith(PROOF_PREFIX) for cell in notebook.cells)


def _is_test(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and is_grade(cell) and not is_solution(cell)


def _mask_pasted_text(cell: NotebookNode) -> None:
    """Mask secrets in a cell's source and in the plain text of its outputs."""
    cell.source = mask(cell.source)
    for output in cell.get("outputs", []):
        if "text" in output:
            output.text = mask(output.text)
        if "traceback" in output:
            output.traceback = [mask(line) for line in output.traceback]
        if "text/plain" in output.get("data", {}):
            output.data["text/plain"] = mask(output.data["text/plain"])


def _drop_tracebacks(cell: NotebookNode) -> None:
    """Keep only each error's name and message, since a traceback quotes the hidden lines."""
    for output in cell.outputs:
        if output.output_type == "error":
            output.traceback = [f"{output.ename}: {output.evalue}"]
