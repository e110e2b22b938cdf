"""From what a test gave, and what the solution gave in its place, to the test's points."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nbformat import NotebookNode
from nbgrader.utils import compute_checksum

from labproof.autograde.judge.plan import Findings
from labproof.autograde.notebook.answers import has_added_cells_beside
from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.reading import (
    Passage,
    Reading,
    Result,
    has_error,
    read_test,
    shown_result,
    stderr_texts,
)
from labproof.autograde.notebook.template import CellTemplate, Template
from labproof.autograde.witness.authors import BY_DESIGN, INSTRUCTOR, UNKNOWN
from labproof.autograde.witness.result import FALSE, NOTHING, NUMBER, TRUE
from labproof.course.gradebook import CellGrade
from labproof.system.judge_hook import NoJudge

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Evidence:
    """What is known of a notebook's tests besides their outputs. Any test may be missing."""

    readings: Mapping[str, Reading] = field(default_factory=dict)  # of this run, by test
    solution: Mapping[str, Reading] = field(default_factory=dict)  # of the source's run
    findings: Mapping[str, Findings] = field(default_factory=dict)  # the judge's, if it is sealed


def score_notebook(
    notebook: NotebookNode, template: Template, evidence: Evidence, ignored: Sequence[str] = ()
) -> dict[str, CellGrade]:
    """Return the grade of each test and each answer, by the cell's name.

    What matches a pattern in `ignored` may be written to stderr at no cost.
    """
    grades = {}
    for cell in notebook.cells:
        wanted = template.cells.get(grade_id(cell))
        if wanted and wanted.is_test:
            name = wanted.name
            if name in evidence.readings or _has_run(cell):
                reading = evidence.readings.get(name)
                solution = evidence.solution.get(name)
                grade = score_test(cell.outputs, wanted, reading, solution, ignored)
                grades[name] = _as_judged(grade, wanted, evidence.findings.get(name, Findings()))
            else:
                grades[name] = _by_hand(wanted, "was never run")
        elif wanted and wanted.solution:
            is_blank = compute_checksum(cell) == wanted.checksum
            if is_blank and wanted.points is not None:
                is_blank = not has_added_cells_beside(wanted.name, notebook, template)
            grades[wanted.name] = CellGrade(0.0, "No response.") if is_blank else CellGrade()
    return grades


def saved_solution(template: Template) -> dict[str, Reading]:
    """Read each test from the outputs that were saved in the source notebook, if it has any."""
    cells = template.source.cells if template.source else []
    return {
        grade_id(cell): read_test(cell.get("outputs", []))
        for cell in cells
        if cell.get("execution_count") is not None and not has_error(cell.get("outputs", []))
    }


def score_test(
    outputs: Sequence[NotebookNode],
    test: CellTemplate,
    reading: Reading | None = None,
    solution: Reading | None = None,
    ignored: Sequence[str] = (),
) -> CellGrade:
    """Return a test's grade. `outputs` are as the course's own preprocessors left them."""
    if test.points and any(output.get("ename") == NoJudge.__name__ for output in outputs):
        return _by_hand(test, "compares with the solution, and was not sealed")
    if has_error(outputs) or not test.points:
        return CellGrade(0.0)
    if reading is None or reading.result is None:
        reading = read_test(outputs)

    reports = [
        passage
        for passage in reading.stderr
        if not _is_removed(passage, outputs, ignored) and not _is_harmless(passage, solution)
    ]
    if failures := [passage for passage in reports if _surely_fails(passage, solution)]:
        if any(passage.was_shown for passage in failures):
            return CellGrade(0.0)
        note = f"Test {test.name} reported a failure on stderr, which its output does not show."
        return CellGrade(0.0, note=note)
    grade = _grade_of_result(outputs, test, reading, solution)
    if not grade.score:
        return grade
    if reports:
        return _by_hand(test, "may have reported a failure on stderr")
    is_usual = solution is not None and bool(solution.stderr)
    has_warning = any(not _matches(text, ignored) for text in stderr_texts(outputs))
    if has_warning and not is_usual and not grade.note:
        note = f"Test {test.name} printed a warning, which costs nothing."
        return CellGrade(grade.score, note=note)
    return grade


def gives_a_score(solution: Reading, points: float) -> bool:
    """Whether the solution's result shows that the test's last line is its score or its verdict."""
    for result in (solution.result, solution.shown):
        if result is None:
            continue
        if result.kind == TRUE:
            return True
        if result.number is None:
            continue
        is_read_by_stock = result.kind == NUMBER and result.number >= 0
        if is_read_by_stock or _is_about(result.number, points):
            return True
    return False


def _as_judged(grade: CellGrade, test: CellTemplate, findings: Findings) -> CellGrade:
    """Leave a sealed test to a person if sealing itself may have decided its score."""
    if not test.points:
        return grade
    if findings.refusal:
        return _by_hand(test, findings.refusal)
    if grade.score is None or _is_about(grade.score, test.points):
        return grade
    if findings.doubt:
        return _by_hand(test, findings.doubt)
    if findings.remark and not grade.note:
        return CellGrade(grade.score, note=f"Test {test.name} {findings.remark}.")
    return grade


def _has_run(cell: NotebookNode) -> bool:
    """Under --no-execute, a test may be as the student left it."""
    return cell.get("execution_count") is not None or bool(cell.outputs) or not cell.source.strip()


def _matches(text: str, patterns: Sequence[str]) -> bool:
    return any(re.search(pattern, text) for pattern in patterns)


def _is_removed(passage: Passage, outputs: Sequence[NotebookNode], ignored: Sequence[str]) -> bool:
    """Whether the course has it ignored, or a preprocessor of the course's own took it out."""
    return _matches(passage.text, ignored) or (passage.was_shown and not stderr_texts(outputs))


def _is_harmless(passage: Passage, solution: Reading | None) -> bool:
    """Whether it is the kind of thing that is written for a right answer too."""
    solutions = solution.stderr if solution else ()
    if passage.writer == BY_DESIGN:
        return True
    if not passage.was_shown and any(other.writer == BY_DESIGN for other in solutions):
        return not passage.is_failure
    alike = [
        other
        for other in solutions
        if (other.writer, other.is_failure) == (passage.writer, passage.is_failure)
    ]
    if passage.writer == INSTRUCTOR or passage.is_failure:
        # Stock nbgrader never sees what a test itself captures or clears.
        return not passage.was_shown and any(not other.was_shown for other in alike)
    return passage.writer == "unittest" or bool(alike)


def _surely_fails(passage: Passage, solution: Reading | None) -> bool:
    if passage.is_failure:
        return True
    if passage.writer == UNKNOWN:
        return False
    if passage.writer == INSTRUCTOR and passage.was_shown:
        return True
    return solution is not None  # without it, this may be what a right answer causes too


def _grade_of_result(
    outputs: Sequence[NotebookNode], test: CellTemplate, reading: Reading, solution: Reading | None
) -> CellGrade:
    points = test.points or 0.0
    result = _result_that_counts(outputs, reading, solution)
    if result.kind == TRUE:
        return CellGrade(points)
    if result.kind == FALSE:
        solution_is_false = solution and (solution.result or solution.shown).kind == FALSE
        return CellGrade(points if solution_is_false else 0.0)

    if solution and gives_a_score(solution, points):
        if result.number is not None:
            return _partial_credit(test, result.number)
        if result.kind == NOTHING and reading.result and not _is_only_shown(solution):
            note = f"Test {test.name} gave no result, where a right answer gives a score."
            return CellGrade(0.0, note=note)
        return _by_hand(test, "gave no score, though the solution does")

    if result.number is None or _is_about(result.number, points):
        return CellGrade(points)
    if result.kind == NUMBER and (solution is None or result.number >= 0):
        return _partial_credit(test, result.number)  # stock nbgrader takes it for a score
    if solution is None:
        doubt = "and no run of the solution says whether that is its score"
        return _by_hand(test, f"gave {result.number:.10g}, {doubt}")
    return CellGrade(points)


def _result_that_counts(
    outputs: Sequence[NotebookNode], reading: Reading, solution: Reading | None
) -> Result:
    shown = shown_result(outputs)
    was_rewritten = repr(shown) != repr(reading.shown)  # by a preprocessor; NaN equals nothing
    if reading.result is None or was_rewritten:
        return shown
    if solution and _is_only_shown(solution):
        return shown
    if solution is None and reading.result.number is None and shown.kind == NUMBER:
        return shown
    return reading.result


def _is_only_shown(solution: Reading) -> bool:
    """Whether the test shows a score that is not its last line's value, as by `%run`."""
    value = solution.result
    return value is not None and value.number is None and solution.shown.kind == NUMBER


def _partial_credit(test: CellTemplate, number: float) -> CellGrade:
    points = test.points or 0.0
    score = min(max(number, 0.0), points)
    if not _is_about(number, score):  # nor is NaN
        return _by_hand(test, f"gave {number:.10g}, which is no score from 0 to {points:g}")
    if score != number:
        return CellGrade(score, note=f"Test {test.name} gave {number}, counted as {score:g}.")
    return CellGrade(score)


def _is_about(number: float, points: float) -> bool:
    return abs(number - points) <= _ROUNDING * max(points, 1)


def _by_hand(test: CellTemplate, reason: str) -> CellGrade:
    return CellGrade(note=f"Test {test.name} {reason}. It needs a grade by hand.")
