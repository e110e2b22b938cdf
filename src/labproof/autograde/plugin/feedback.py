"""Feedback pages that keep hidden tests, and the secrets in a pasted log, out of sight."""

from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme
from nbgrader.utils import is_grade, is_locked, is_solution, is_task

from labproof.autograde.notebook.read import grade_id
from labproof.autograde.options import LabProof
from labproof.autograde.plugin.hidden_output import outputs_to_show
from labproof.autograde.plugin.kept_results import keeping_results
from labproof.autograde.plugin.part_names import name_parts
from labproof.autograde.plugin.quick_html import QuickHTMLExporter
from labproof.autograde.plugin.self_contained import make_self_contained
from labproof.course.authoring.stamp import STAMP_KEY
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.proof.masking import mask, mask_code

# The instructor's text is not locked either. Masking it only once saves 5 ms a page.
_mask = keeping_results(mask)
_mask_code = keeping_results(mask_code)


class FeedbackExporter(QuickHTMLExporter):
    """The exporter that `nbgrader generate_feedback` uses in a course that calls `configure`.

    It names the parts, and hides tests if the course asks for that. Only the page of a homework
    that has a proof, or was built from text, is also masked and made self-contained.
    """

    def from_notebook_node(  # type: ignore[override]
        self, nb: NotebookNode, resources: dict[str, Any] | None = None, **kw: Any
    ) -> tuple[str, dict[str, Any]]:
        self._remove_rubrics(nb)
        if LabProof(parent=self).hide_tests:
            self._remove_hidden_tests(nb)
        is_ours = _asks_for_proof(nb) or STAMP_KEY in nb.metadata
        if is_ours:
            for cell in nb.cells:
                _mask_pasted_text(cell)
                _show_latex_as_markdown(cell)
        document, resources = self.document_of(nb, resources, **kw)
        name_parts(document)
        if is_ours:
            make_self_contained(document, folder=Path(resources["metadata"]["path"]))
        return str(document), resources

    def _remove_rubrics(self, notebook: NotebookNode) -> None:
        """A task cell keeps its mark scheme, as under stock nbgrader."""
        remover = ClearMarkScheme(**self.config.ClearMarkScheme | {"enforce_metadata": False})
        for index, cell in enumerate(notebook.cells):
            if is_locked(cell) and not is_task(cell):
                remover.preprocess_cell(cell, resources={}, cell_index=index)

    def _remove_hidden_tests(self, notebook: NotebookNode) -> None:
        # It gets only its own section of the config, as it warns of those that nbconvert adds.
        remover = ClearHiddenTests(**self.config.ClearHiddenTests)
        for index, cell in enumerate(notebook.cells):
            if _is_test(cell) and remover.begin_test_delimeter in cell.source:
                cell.outputs = outputs_to_show(
                    cell, begin=remover.begin_test_delimeter, end=remover.end_test_delimeter
                )
                remover.preprocess_cell(cell, resources={}, cell_index=index)


def _asks_for_proof(notebook: NotebookNode) -> bool:
    return any(grade_id(cell).startswith(PROOF_PREFIX) for cell in notebook.cells)


def _is_test(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and is_grade(cell) and not is_solution(cell)


def _mask_pasted_text(cell: NotebookNode) -> None:
    """Mask secrets in the plain text of a cell's outputs, and in a source that can be edited."""
    if not is_locked(cell):
        cell.source = _mask_code(cell.source) if cell.cell_type == "code" else _mask(cell.source)
    for output in cell.get("outputs", []):
        if "text" in output:
            output.text = mask(output.text)
        if "traceback" in output:
            output.traceback = [mask(line) for line in output.traceback]
        if "text/plain" in output.get("data", {}):
            output.data["text/plain"] = mask(output.data["text/plain"])


def _show_latex_as_markdown(cell: NotebookNode) -> None:
    """Let a formula in an output, such as SymPy's, be marked as those in the text are."""
    for output in cell.get("outputs", []):
        if "text/latex" in output.get("data", {}):
            output.data.setdefault("text/markdown", output.data["text/latex"])
