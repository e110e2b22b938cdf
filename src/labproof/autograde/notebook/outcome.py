"""Comparing our run of a source notebook with stock nbgrader's.

Stock nbgrader's kernel makes no reports, so scores on both sides are read from the outputs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from nbformat import NotebookNode

from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.reading import Reading, stderr_texts
from labproof.autograde.notebook.scoring import score_test
from labproof.autograde.notebook.template import CellTemplate, Template
from labproof.autograde.witness.authors import BY_DESIGN, UNKNOWN
from labproof.autograde.witness.stderr import FAILURE

_LONGEST_MESSAGE = 200
_NO_REPORTS = (BY_DESIGN, UNKNOWN, "unittest")  # writers whose text fails no test by itself


@dataclass(frozen=True)
class Outcome:
    """How well a run of the source notebook went."""

    scores: Mapping[str, float]  # by test, with no regard to warnings
    tests_with_stderr: frozenset[str]
    errors: Mapping[tuple[int, str], str]  # a description, by the cell's index and the error's name

    @classmethod
    def flawless(cls, template: Template) -> Self:
        tests = [cell for cell in template.cells.values() if cell.is_test]
        return cls({test.name: test.points or 0.0 for test in tests}, frozenset(), {})

    @classmethod
    def of(cls, cells: Sequence[NotebookNode], template: Template) -> Self:
        scores = {}
        tests_with_stderr = set()
        errors = {}
        for index, cell in enumerate(cells):
            name = grade_id(cell)
            if name in template.cells and template.cells[name].is_test:
                scores[name] = _shown_score(cell.outputs, template.cells[name])
                if stderr_texts(cell.outputs):
                    tests_with_stderr.add(name)
            for output in cell.get("outputs", []):
                if output.output_type == "error":
                    message = f"{output.ename}: {output.evalue[:_LONGEST_MESSAGE]}"
                    errors[index, output.ename] = f"cell {name or index + 1}, {message}"
        return cls(scores, frozenset(tests_with_stderr), errors)


def shortfall(
    cells: Sequence[NotebookNode],
    readings: Mapping[str, Reading],
    template: Template,
    wanted: Outcome,
) -> str:
    """Say how a run of ours fell short of `wanted`, if it did, as the end of a sentence."""
    ours = Outcome.of(cells, template)
    new_errors = [text for error, text in ours.errors.items() if error not in wanted.errors]
    if failed := [name for name, score in wanted.scores.items() if ours.scores[name] < score]:
        return f"fails {', '.join(failed)} ({new_errors[0] if new_errors else 'no error'})"
    if new_errors:
        return f"has an error ({new_errors[0]})"
    for name, reading in readings.items():
        for passage in reading.stderr:
            may_be_a_report = passage.was_shown and passage.writer not in _NO_REPORTS
            if may_be_a_report and name not in wanted.tests_with_stderr:
                return f"fails {name} (on stderr: {passage.text.strip()[:_LONGEST_MESSAGE]})"
    return ""


def _shown_score(outputs: Sequence[NotebookNode], test: CellTemplate) -> float:
    """A number that may or may not be a score counts as none, unless it is the full points."""
    if FAILURE.search("".join(stderr_texts(outputs))):
        return 0.0
    others = [output for output in outputs if output.get("name") != "stderr"]
    return score_test(others, test).score or 0.0
