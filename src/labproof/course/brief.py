"""What a student may be told of a result while they can still hand in again.

Their code has seen the hidden cases, and can put them in any output, error or file. So a brief
holds none of those: only scores, and words that the instructor or the grader wrote beforehand.
"""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from labproof.course.grades.grade import NOT_MARKED, Grade, Status, grade_of
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.grades.scores import CellScore, rounded
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.verdicts import ProofStanding
from labproof.course.notebook_cells import Cell, read_cells
from labproof.proof.verdict import Outcome

_HEADING = re.compile(r"(?m)^#{1,6} +(?:\d+\. +)?(?P<text>.+)")
_BLANK = "This got no points. If it is blank, write your answer in its cell."
_NOT_GRADED = "It could not be graded. That is no zero: your instructor can see the cause."
_TIMED_OUT = ("KeyboardInterrupt", "CellTimeoutError")


@dataclass(frozen=True)
class Part:
    """One graded cell."""

    name: str
    title: str
    score: float | None  # None while it waits for a person
    max_score: float
    reasons: Sequence[str]


@dataclass(frozen=True)
class Brief:
    status: Status
    score_so_far: float | None  # after any late penalty; None if there is no current result
    max_score: float
    late_penalty: float = 0.0
    notes: Sequence[str] = ()
    parts: Sequence[Part] = ()


def brief_of(snapshot: Snapshot, student: str) -> Brief:
    student = snapshot.submissions.holder_of(student)
    grade = grade_of(snapshot, student)
    max_score = rounded(snapshot.max_score)
    if failure := grade.status is Status.ERROR and snapshot.current_failure(student):
        notes = [_NOT_GRADED]
        if failure.is_open:
            what, _, _the_instructors_next_step = failure.cause.rpartition(". ")
            notes.append(f"{what}." if what else failure.cause)
        return Brief(grade.status, None, max_score, notes=notes)
    if not grade.status.has_cell_scores:
        return Brief(grade.status, None, max_score)
    results = snapshot.record(student).results
    open_notes = [note for name in grade.notebooks for note in results[name].open_notes]
    return Brief(
        status=grade.status,
        score_so_far=_score_so_far(grade),
        max_score=max_score,
        late_penalty=grade.late_penalty,
        notes=list(dict.fromkeys(open_notes)),
        parts=[part for name in grade.notebooks for part in _parts(snapshot, student, grade, name)],
    )


def _score_so_far(grade: Grade) -> float:
    cells = [cell for notebook in grade.notebooks.values() for cell in notebook.cells.values()]
    return rounded(max(sum(cell.score or 0.0 for cell in cells) - grade.late_penalty, 0.0))


def _parts(snapshot: Snapshot, student: str, grade: Grade, notebook: str) -> Iterator[Part]:
    layout, assignment = snapshot.layout, snapshot.rows.name
    rows, scores = snapshot.rows.notebooks[notebook], grade.notebooks[notebook].cells
    headings = _headings(
        read_cells(layout.folder("release", ".", assignment) / f"{notebook}.ipynb")
    )
    published = read_cells(layout.folder("autograded", student, assignment) / f"{notebook}.ipynb")
    executed = {cell.metadata.nbgrader.grade_id: cell for cell in published}
    code = {cell.name: cell.source for cell in rows.source_cells}
    was_handed_in = bool(snapshot.record(student).results[notebook].file_name)
    for name in dict.fromkeys([*headings, *scores]):  # in the notebook's order
        if name not in scores:
            continue
        score = scores[name]
        if score.note:
            reasons = [score.note]
        elif score.proof:
            reasons = _about_the_proof(score.proof)
        elif score.score is None:
            reasons = [NOT_MARKED]
        elif score.score >= score.max_score or not was_handed_in:
            reasons = []
        elif rows.graded[name].is_test:
            reasons = _about_the_test(code.get(name, ""), executed.get(name))
        else:
            reasons = _about_the_answer(score)
        title = _title(name, headings.get(name, ""))
        if len(grade.notebooks) > 1:
            title = f"{notebook}: {title}"
        yield Part(name, title, score.score, score.max_score, reasons)


def _headings(cells: Sequence[Cell]) -> dict[str, str]:
    """Return the heading above each cell of the handout that has an id."""
    headings = {}
    latest = ""
    for cell in cells:
        marks = cell.metadata.nbgrader
        if cell.cell_type == "markdown" and not marks.solution:
            latest = [latest, *_HEADING.findall("".join(cell.source))][-1]
        if marks.grade_id:
            headings[marks.grade_id] = latest
    return headings


def _title(name: str, heading: str) -> str:
    if name.startswith(PROOF_PREFIX):
        return f"The proof of lab {name.removeprefix(PROOF_PREFIX)}"
    return f"{heading}: {name}" if heading else name


def _about_the_proof(proof: ProofStanding) -> list[str]:
    """Without what was expected and found, which can tell the right numbers."""
    verdict = f"Its verdict is {proof.outcome}."
    if proof.by_person:
        return [verdict, "An instructor has looked at it."]
    summary, _expected, _found, next_step = proof.reasons
    if proof.outcome is Outcome.VERIFIED:
        return [verdict, summary]
    return [verdict, summary, next_step]


def _about_the_answer(score: CellScore) -> list[str]:
    return [_BLANK] if score.score == 0 else []


def _about_the_test(code: str, executed: Cell | None) -> list[str]:
    outputs = executed.outputs if executed else []
    lost = {title for output in outputs for title in output.metadata.lost_parts or []}
    reasons = [
        f"Lost: {title}. Next: {next_step}." if next_step else f"Lost: {title}."
        for title, next_step in _written_parts(code).items()
        if title in lost
    ]
    errors = [str(output.model_extra.get("ename", "")) for output in outputs if output.model_extra]
    if error := next(filter(None, errors), ""):
        reasons.append(_about_the_error(error))
    return reasons or ["A check failed."]


def _written_parts(code: str) -> dict[str, str]:
    """Return the next step of each `marks.part`, by its title, where the test spells those out."""
    try:
        calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    except SyntaxError:  # IPython's magics, or another language
        return {}
    parts = {}
    for call in sorted(calls, key=lambda call: call.lineno):
        if isinstance(call.func, ast.Attribute) and call.func.attr == "part":
            given = dict(zip(("points", "title", "next_step"), call.args, strict=False))
            given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
            if title := _text_of(given.get("title")):
                parts[title] = _text_of(given.get("next_step"))
    return parts


def _text_of(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _about_the_error(name: str) -> str:
    if name in _TIMED_OUT:
        return "It ran out of time. Look for an endless loop."
    if name == NotImplementedError.__name__:
        return "It met NotImplementedError, so an answer is not written yet."
    if name in (AssertionError.__name__, "Mismatch"):
        return "A check failed."
    # The student's code can give an error any name, so only Python's own are repeated.
    return f"It ended in {name}." if hasattr(builtins, name) else "It ended in an error."
