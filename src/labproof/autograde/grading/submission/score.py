"""The third step: give each cell its grade, and each proof its verdict."""

import copy
from collections.abc import Mapping
from dataclasses import replace

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.preprocessors import preprocess
from labproof.autograde.grading.submission.proofs import proof_grade
from labproof.autograde.grading.submission.values import Executed, Prepared, Scored
from labproof.autograde.notebook.repair import repair
from labproof.autograde.notebook.scoring import Evidence, saved_solution, score_notebook
from labproof.autograde.notebook.template import Template
from labproof.course.gradebook import CellGrade, NotebookGrades
from labproof.errors import LabproofError
from labproof.proof.verdict import Outcome, Verdict


def score(homework: Homework, executed: Executed) -> Scored:
    prepared = executed.prepared
    notes = list(executed.notes)
    notebooks = {}
    grades = {}
    verdicts = {}
    lacking = ""
    for template in homework.wanted:
        notebook = None
        if template.name in executed.notebooks:
            notebook, cells = scored_notebook(homework, executed, template)
            notebooks[template.name] = notebook
        else:
            cells = dict.fromkeys(template.cells, CellGrade(0.0))
            if template.proof_cells:  # the feedback needs a page to show the verdict on
                notebooks[template.name] = _blank_notebook(template)

        for cell in template.proof_cells:
            verdict = _verdict(homework, prepared, cell.proof_lab, notebook)
            verdicts[cell.proof_lab] = verdict
            cells[cell.name] = proof_grade(cell, verdict, homework.course)

        # A lacking package also counts for later notebooks, which may read what this one writes.
        if not lacking and template.name in executed.lacking:
            lacking = (
                f"{template.file_name} cannot be graded here. {executed.lacking[template.name]}"
            )
        if lacking and _lost_points(template, cells):
            raise LabproofError(lacking)
        notes += [grade.note for grade in cells.values() if grade.note]
        grades[template.name] = NotebookGrades(cells, flagged=template.name in executed.flagged)

    return Scored(
        student=prepared.student,
        stage=prepared.stage,
        timestamp=prepared.timestamp,
        receipts=prepared.receipts,
        notebooks=notebooks,
        file_names=prepared.file_names,
        grades=grades,
        verdicts=verdicts,
        notes=tuple(notes),
        open_notes=executed.open_notes,
        attempt=prepared.attempt,
    )


def scored_notebook(
    homework: Homework, executed: Executed, template: Template
) -> tuple[NotebookNode, dict[str, CellGrade]]:
    """Return the notebook after the course's preprocessors, and the grades of its cells."""
    resources = homework.resources(template, executed.prepared.student, executed.prepared.stage)
    steps = homework.preprocessors
    notebook = preprocess(steps.before_scoring, executed.notebooks[template.name], resources)
    nbformat.validate(notebook, relax_add_props=True)
    # With --no-execute, there are only the outputs that the student and the instructor saved.
    evidence = executed.evidence.get(template.name) or Evidence(solution=saved_solution(template))
    cells = score_notebook(notebook, template, evidence, steps.ignored_stderr)
    return preprocess(steps.after_scoring, notebook, resources), cells


def _verdict(
    homework: Homework, prepared: Prepared, lab: str, executed: NotebookNode | None
) -> Verdict:
    assert prepared.proof_files
    expected = homework.lab(lab).expected_of(prepared.student, homework.course)
    if group := homework.submissions.groups.group_of(prepared.student):
        expected = replace(expected, is_partner=group.has_id)
    verdict = prepared.proof_files.verdict(expected, executed)
    if verdict.outcome is Outcome.VERIFIED:
        return verdict
    # Whoever ran the lab may have handed in before a partner did. Only a proof that needs nobody
    # is taken from there, since the review page shows the latest hand-in.
    for files in prepared.partners_files:
        earlier = files.verdict(expected, executed=None)
        if earlier.outcome is Outcome.VERIFIED:
            return earlier
    return verdict


def _blank_notebook(template: Template) -> NotebookNode:
    return repair(copy.deepcopy(template.handout) or new_notebook(), template).notebook


def _lost_points(template: Template, grades: Mapping[str, CellGrade]) -> bool:
    """Whether a test or a proof, which running the notebook can decide, is short of full marks."""
    for name, grade in grades.items():
        cell = template.cells[name]
        depends_on_the_run = cell.is_test or cell.proof_lab
        if depends_on_the_run and grade.score is not None and grade.score < (cell.points or 0):
            return True
    return False
