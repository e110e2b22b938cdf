"""From a cell's outputs to its points."""

import re

from nbformat import NotebookNode
from nbgrader.utils import compute_checksum

from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.template import CellTemplate, Template
from labproof.course.gradebook import CellGrade

# How NumPy, PyTorch, JAX and the standard library show a single number.
_WRAPPED = re.compile(
    r"(?:np\.\w+|array|Array|tensor|Decimal)\(\[*'?(?P<number>[^,'()\[\]]+)'?\]*(?:,\s*\w+=.*)?\)"
)
_FRACTION = re.compile(r"Fraction\((-?\d{1,18}), ([1-9]\d{0,18})\)")
_FALSE = ("False", "np.False_")
# unittest and threads report a failure on stderr without raising in the cell.
_FAILURE = re.compile(r"^(Traceback \(most recent call last\)|FAILED \()", re.MULTILINE)
_ROUNDING = 1e-6


def score_notebook(notebook: NotebookNode, template: Template) -> dict[str, CellGrade]:
    """Return the grade of each test and each answer, by the cell's name."""
    grades = {}
    for cell in notebook.cells:
        wanted = template.cells.get(grade_id(cell))
        if wanted and wanted.is_test:
            grades[wanted.name] = score_test(cell.outputs, wanted)
        elif wanted and wanted.solution:
            is_blank = compute_checksum(cell) == wanted.checksum
            grades[wanted.name] = CellGrade(0.0, "No response.") if is_blank else CellGrade()
    return grades


def score_test(outputs: list[NotebookNode], wanted: CellTemplate) -> CellGrade:
    """Return a test's grade.

    A test that fails earns nothing. One whose result is a number earns that many points. Any other
    earns full marks.
    """
    points = wanted.points or 0.0
    stderr = "".join(output.get("text", "") for output in outputs if output.get("name") == "stderr")
    if _has_failed(outputs, stderr, wanted):
        return CellGrade(0.0)

    result = _result_text(outputs)
    value = _partial_credit(result)
    if value is None:
        value = points
    slack = _ROUNDING * max(points, 1)
    if not -slack <= value <= points + slack:  # NaN is outside every range
        note = f"Test {wanted.name} gave {result[:40]}, which is no score from 0 to {points:g}."
        return CellGrade(note=f"{note} It needs a grade by hand.")

    score = min(max(value, 0.0), points)
    if score != value:
        return CellGrade(score, note=f"Test {wanted.name} gave {result}, counted as {score:g}.")
    if stderr and score:
        return CellGrade(score, note=f"Test {wanted.name} printed a warning, which costs nothing.")
    return CellGrade(score)


def _has_failed(outputs: list[NotebookNode], stderr: str, wanted: CellTemplate) -> bool:
    if any(output["output_type"] == "error" for output in outputs):
        return True
    if _FAILURE.search(stderr):
        return True
    # Under stock nbgrader any stderr fails a test, and an instructor may have relied on that.
    return bool(stderr) and "stderr" in wanted.source


def _result_text(outputs: list[NotebookNode]) -> str:
    """Return the value of the cell's last line as it was shown, or "" if there was none."""
    for output in outputs:
        if output["output_type"] == "execute_result":
            return str(output["data"].get("text/plain", "")).strip()
    return ""


def _partial_credit(result: str) -> float | None:
    """Return the number that a cell's result stands for, or None if it is no number."""
    if fraction := _FRACTION.fullmatch(result):
        return int(fraction[1]) / int(fraction[2])
    if wrapped := _WRAPPED.fullmatch(result[:200]):
        result = wrapped["number"].strip()
    if result in _FALSE:
        return 0.0
    try:
        return float(result)
    except ValueError:
        return None
