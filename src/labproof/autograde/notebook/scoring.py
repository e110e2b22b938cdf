"""From a cell's outputs to its points."""

import re
from typing import Any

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


def score_notebook(notebook: Any, template: Template) -> dict[str, CellGrade]:
    grades = {}
    for cell in notebook.cells:
        wanted = template.cells.get(grade_id(cell))
        if wanted and wanted.is_test:
            grades[wanted.name] = score_test(cell.outputs, wanted)
        elif wanted and wanted.solution:
            blank = compute_checksum(cell) == wanted.checksum
            grades[wanted.name] = CellGrade(0.0, "No response.") if blank else CellGrade()
    return grades


def score_test(outputs: list[Any], wanted: CellTemplate) -> CellGrade:
    points = wanted.points or 0.0
    stderr = "".join(out.get("text", "") for out in outputs if out.get("name") == "stderr")
    if any(out["output_type"] == "error" for out in outputs) or _FAILURE.search(stderr):
        return CellGrade(0.0)
    if stderr and "stderr" in wanted.source:  # the instructor's own way to fail a test
        return CellGrade(0.0)
    results = [out["data"] for out in outputs if out["output_type"] == "execute_result"]
    shown = str(results[0].get("text/plain", "")).strip() if results else ""
    value = _value(shown)
    if value is None:
        value = points
    slack = _ROUNDING * max(points, 1)
    if not -slack <= value <= points + slack:  # NaN too
        note = f"Test {wanted.name} gave {shown[:40]}, which is no score from 0 to {points:g}."
        return CellGrade(note=f"{note} It needs a grade by hand.")
    score = min(max(value, 0.0), points)
    if score != value:
        return CellGrade(score, note=f"Test {wanted.name} gave {shown}, counted as {score:g}.")
    if stderr and score:
        return CellGrade(score, note=f"Test {wanted.name} printed a warning, which costs nothing.")
    return CellGrade(score)


def _value(shown: str) -> float | None:
    """The partial credit that a cell's result stands for, if it stands for any."""
    if fraction := _FRACTION.fullmatch(shown):
        return int(fraction[1]) / int(fraction[2])
    if wrapped := _WRAPPED.fullmatch(shown[:200]):
        shown = wrapped["number"].strip()
    if shown in _FALSE:
        return 0.0
    try:
        return float(shown)
    except ValueError:
        return None
