"""Making nbgrader's Validate say what the grader will.

Validate runs the notebook in its own folder, and then lists each graded cell that has an error,
has written to stderr, or is an answer that was not changed.
"""

import getpass
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_output

from labproof.autograde.notebook.read import grade_id
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.notebook_cells import Cell
from labproof.errors import LabproofError
from labproof.student.fresh_process import in_a_fresh_process
from labproof.student.homework import Homework
from labproof.student.proofs import gather_proof
from labproof.student.verdicts import parcels_verdict, proof_part


def show_what_the_grader_will_say(notebook: NotebookNode) -> None:
    for cell in notebook.cells:
        if grade_id(cell).startswith(PROOF_PREFIX):
            _judge_the_proof(cell, notebook)
        elif _lost_no_part(cell):  # so what is on stderr is a warning, which costs nothing
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]


def _lost_no_part(cell: NotebookNode) -> bool:
    return any(output.metadata.lost_parts == [] for output in Cell.model_validate(cell).outputs)


def _judge_the_proof(cell: NotebookNode, notebook: NotebookNode) -> None:
    marks = cell.metadata.nbgrader
    marks.pop("checksum", None)  # the cell itself may stay as it is
    if problem := _problem_with_the_proof(grade_id(cell).removeprefix(PROOF_PREFIX), notebook):
        # Validate shows a reason only for a test, so for the rest of this run the cell is one.
        marks.solution = False
        cell.update(cell_type="code", source="Your proof", execution_count=None)
        cell.outputs = [new_output("stream", name="stderr", text=problem)]


def _problem_with_the_proof(lab: str, notebook: NotebookNode) -> str:
    homework = Homework(Path.cwd().name, Path.cwd())
    try:
        student = homework.student or getpass.getuser()
        gather_proof(homework)
        verdict = in_a_fresh_process(
            parcels_verdict, homework, homework.folder, lab, student, notebook.cells
        )
    except LabproofError as error:
        return str(error)
    part = proof_part(verdict, student, 0, homework.course)
    return f"{part.title}\n{part.details}" if part.needs_mending else ""
