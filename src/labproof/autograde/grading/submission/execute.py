"""The second step: run a submission's notebooks."""

from collections.abc import Mapping

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.runner import NotebookRun, Runner
from labproof.autograde.grading.submission.lacking import lacking_package
from labproof.autograde.grading.submission.values import Executed, OpenFailure, Prepared
from labproof.autograde.notebook.failed_imports import failed_imports
from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.scoring import Evidence
from labproof.errors import LabproofError

_MOST_MODULES_NAMED = 5
_GRADERS_FAULT = "could not be run"  # what follows these words may quote any error


def execute(homework: Homework, prepared: Prepared, runners: Mapping[str, Runner]) -> Executed:
    """Run each notebook that has a runner, in order. Raise if one could not run to its end."""
    workdir = homework.autograded_folder(prepared.student)
    drawn_for = homework.submissions.drawn_for(prepared.student)
    notebooks = dict(prepared.notebooks)
    notes = list(prepared.notes)
    open_notes = list(prepared.notes)
    flagged = set()
    lacking = {}
    evidence = {}
    for name, runner in runners.items():
        if name not in notebooks:
            continue
        run = runner.run(notebooks[name], prepared.stage, workdir, drawn_for, prepared.attempt)
        if failure := run.result.failure:
            kind = LabproofError if failure.startswith(_GRADERS_FAULT) else OpenFailure
            raise kind(f"{name}.ipynb {failure}. Mend it or the limit, and grade again.")
        notebooks[name] = run.notebook
        evidence[name] = Evidence(run.readings, runner.solution, run.findings)
        for limit in _limits_met(run, runner):
            notes.append(f"{name}.ipynb: {limit}")
            open_notes.append(notes[-1])
            flagged.add(name)
        if advice := lacking_package(run.notebook, runner):
            lacking[name] = advice
        elif modules := _modules_not_found(run):
            notes.append(f"{name}.ipynb: the grader has no module {modules}.")
    return Executed(
        prepared=prepared,
        notebooks=notebooks,
        evidence=evidence,
        flagged=frozenset(flagged),
        lacking=lacking,
        notes=tuple(notes),
        open_notes=tuple(open_notes),
    )


def _limits_met(run: NotebookRun, runner: Runner) -> list[str]:
    notes = []
    for index in run.result.timed_out:
        cell = grade_id(run.notebook.cells[index]) or index + 1
        notes.append(f"cell {cell} timed out after {runner.kernel.cell_seconds} s.")
    if run.ran_out_of_disk:
        notes.append(f"writing past the disk limit of {runner.sandbox.disk_mb} MB was refused.")
    if run.result.output_cut:
        notes.append(f"output past the limit of {runner.sandbox.output_mb} MB was dropped.")
    return notes


def _modules_not_found(run: NotebookRun) -> str:
    modules = [failed.module for failed in failed_imports(run.notebook) if failed.module]
    return ", ".join(modules[:_MOST_MODULES_NAMED])
