"""Grading a parcel as far as that can be done without the hidden tests.

The grader's own code finds and repairs the notebooks, scores their tests and judges the proof.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager, NoSuchKernel
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbgrader.preprocessors import Execute
from nbgrader.utils import compute_checksum
from traitlets.config import Config

from labproof.autograde.notebook.matching import find_homework
from labproof.autograde.notebook.read import grade_id, read_notebook
from labproof.autograde.notebook.reading import has_error
from labproof.autograde.notebook.repair import repair
from labproof.autograde.notebook.scoring import score_test
from labproof.autograde.notebook.template import CellTemplate, Template
from labproof.course.notebook_cells import Cell
from labproof.course.travel.luggage import Luggage
from labproof.errors import LabproofError
from labproof.settings import COURSE_FILE_VARIABLE, STUDENT_VARIABLE
from labproof.student.arrival import carried_course_file, homework_files, may_differ
from labproof.student.homework import Homework
from labproof.student.preview import Part, Preview
from labproof.student.verdicts import parcels_verdict, proof_part
from labproof.student.workspace import SECONDS_FOR_A_CELL
from labproof.system.listing import list_files

_LOST_PART = re.compile(r"(?m)^0/[\d.e+-]+ .*(?:\n .*)*")  # as `Marks` prints one
_MOST_CHARACTERS = 1500  # of one test's details


def check_parcel(homework: Homework, parcel: Path, student: str) -> Preview:
    """This sets variables of the process, so call it through `in_a_fresh_process`."""
    os.environ.update({STUDENT_VARIABLE: student, "NBGRADER_EXECUTION": "validate"})
    templates = {path: _template(path, luggage) for path, luggage in homework.handouts.items()}
    if not templates:
        raise LabproofError(
            f"No notebook in {homework.folder.name} can be read as the homework, so the grader "
            "will find no answers. Open it to see what is wrong, or fetch the homework again."
        )
    parts: list[Part] = []
    notes: list[str] = []
    executed = []
    files = list(list_files(parcel).sizes)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        stage = shutil.copytree(parcel, Path(scratch, homework.name))
        if homework.luggage:
            notes += _put_back_given_files(homework.luggage, stage)
        for path, template in templates.items():
            match = find_homework(parcel, files, template, list(templates.values()))
            if match is None:
                raise LabproofError(f"{path.name} has no answers that the grader would find.")
            repaired = repair(match.notebook, template)
            notes += [*repaired.notes, *_run(repaired.notebook, stage)]
            luggage = homework.handouts[path]
            parts += _parts(repaired.notebook, template, luggage)
            executed += repaired.notebook.cells

    proof_cells = [cell for template in templates.values() for cell in template.proof_cells]
    would_fail = False
    for cell in proof_cells:
        verdict = parcels_verdict(homework, parcel, cell.proof_lab, student, executed)
        parts.append(proof_part(verdict, student, cell.points or 0.0, homework.course))
        would_fail = would_fail or parts[-1].needs_mending
    return Preview(parts, notes, would_fail)


def _template(path: Path, luggage: Luggage | None) -> Template:
    """Without its first cell, a notebook is all that there is to go by."""
    handout = nbformat.from_dict(json.loads(luggage.handout)) if luggage else read_notebook(path)
    cells = {}
    for cell in handout.cells:
        if name := grade_id(cell):
            marks = cell.metadata.nbgrader
            source = "".join(cell.source)
            is_answer = bool(marks.get("solution"))
            has_points = marks.get("grade") or marks.get("task")
            cells[name] = CellTemplate(
                name=name,
                cell_type=cell.cell_type,
                source=source,
                released=source,
                checksum=marks.get("checksum"),
                locked=not is_answer and bool(marks.get("locked") or has_points),
                solution=is_answer,
                task=bool(marks.get("task")),
                points=float(marks.get("points", 0)) if has_points else None,
            )
        cell.source = "".join(cell.source)
    return Template(
        name=Path(luggage.label.notebook).stem if luggage else path.stem,
        kernelspec=dict(handout.metadata.get("kernelspec", {})),
        cells=cells,
        handout=handout if luggage else None,
        source=None,
    )


def _put_back_given_files(luggage: Luggage, stage: Path) -> Iterator[str]:
    """Use the course's files in place of the student's, as the grader does, and yield notes."""
    if course_file := carried_course_file(luggage):
        os.environ[COURSE_FILE_VARIABLE] = str(course_file)
    for name in homework_files(luggage):
        is_there = (stage / name).is_file()
        if is_there and may_differ(luggage, name):
            continue
        if is_there and (stage / name).read_bytes() != luggage.files[name]:
            yield f"You have changed {name}. The grader uses the course's, and so did this check."
        luggage.unpack(stage, [name])


def _run(notebook: NotebookNode, stage: Path) -> Iterator[str]:
    """Run the notebook in place, and yield a note for each cell but a test that fails."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    name = notebook.metadata.get("kernelspec", {}).get("name", NATIVE_KERNEL_NAME)
    # On a shared machine, others could listen to a kernel.
    config = Config({"KernelManager": {"transport_encryption": "auto"}})
    manager = AsyncKernelManager(kernel_name=name, config=config)
    if name == NATIVE_KERNEL_NAME:  # this Python, whatever else goes by that name
        manager.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    try:
        runner = Execute(timeout=SECONDS_FOR_A_CELL)
        runner.preprocess(notebook, {"metadata": {"path": str(stage)}}, km=manager)
    except DeadKernelError:
        yield "Python crashed, perhaps for lack of memory. The tests from there on did not run."
    except NoSuchKernel as error:
        raise LabproofError(f"The kernel {name!r} is not installed here.") from error
    finally:
        with suppress(RuntimeError):  # it never started
            run_sync(manager.shutdown_kernel)(now=True)
    for number, cell in enumerate(notebook.cells, start=1):
        is_test = grade_id(cell) and cell.metadata.nbgrader.grade
        failure = _error_in(cell)
        if failure and not is_test and not failure.startswith(NotImplementedError.__name__):
            yield f"Cell {grade_id(cell) or number} failed: {failure}"


def _parts(notebook: NotebookNode, template: Template, luggage: Luggage | None) -> Iterator[Part]:
    for cell in notebook.cells:
        wanted = template.cells.get(grade_id(cell))
        if wanted is None or wanted.points is None or wanted.proof_lab:
            continue
        if wanted.is_test:
            may_hide_lines = luggage is None or wanted.name in luggage.label.hidden_tests
            yield _test_part(cell, wanted, may_hide_lines)
        elif wanted.solution and _is_blank(cell, wanted):
            details = "You have not answered this, so it will earn nothing."
            yield Part(wanted.name, later=wanted.points, details=details, needs_mending=True)
        else:
            yield Part(f"{wanted.name}: a person marks this", later=wanted.points)


def _is_blank(cell: NotebookNode, wanted: CellTemplate) -> bool:
    return not cell.source.strip() or bool(compute_checksum(cell) == wanted.checksum)


def _test_part(cell: NotebookNode, test: CellTemplate, may_hide_lines: bool) -> Part:
    points = test.points or 0.0
    if cell.execution_count is None:
        return Part(test.name, checked=points, details="It did not run.", needs_mending=True)
    if has_error(cell.outputs):  # the whole test is lost, with its hidden lines
        return Part(test.name, checked=points, details=_error_in(cell), needs_mending=True)

    # A warning costs nothing, but only the grader can tell one from a test's own report.
    outputs = Cell.model_validate(cell).outputs
    by_marks = [each.metadata for each in outputs if each.metadata.checked_points is not None]
    scored = [each for each in cell.outputs if not by_marks or each.get("name") != "stderr"]
    score = score_test(scored, test).score
    if score is None:
        return Part(test.name, later=points, details="Only the grader can score what this gave.")
    lost = points - score
    if by_marks:
        checked = by_marks[-1].checked_points or 0.0
    elif may_hide_lines:
        checked = lost
    else:
        checked = points
    checked = max(checked, lost)
    printed = "".join("".join(each.text) for each in outputs)
    details = "\n".join(_LOST_PART.findall(printed) or [printed]) if lost else ""
    return Part(
        test.name,
        won=round(checked - lost, 6),
        checked=checked,
        later=round(points - checked, 6),
        details=details[:_MOST_CHARACTERS],
        needs_mending=lost > 0,
    )


def _error_in(cell: NotebookNode) -> str:
    for output in cell.get("outputs", []):
        if output.output_type == "error":
            if output.ename in (KeyboardInterrupt.__name__, "CellTimeoutError"):
                return f"It was stopped after {SECONDS_FOR_A_CELL} s. Look for an endless loop."
            return f"{output.ename}: {output.evalue}".removesuffix(": ")[:_MOST_CHARACTERS]
    return ""
