"""The second step: run a submission's notebooks. It is the only one that runs in a thread."""

import re
from collections.abc import Mapping

from nbformat import NotebookNode

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.runner import NotebookRun, Runner
from labproof.autograde.grading.submission.values import Executed, Prepared
from labproof.autograde.notebook.missing_modules import missing_modules
from labproof.autograde.notebook.read import all_outputs, grade_id
from labproof.errors import LabproofError
from labproof.system.packages import KIT_ONLY, MissingPackage, missing_package

_NO_SPACE = re.compile(r"\[Errno 2[78]\]")  # the file is too large, or the disk is full


def execute(homework: Homework, prepared: Prepared, runners: Mapping[str, Runner]) -> Executed:
    """Run each notebook that has a runner, in order. Raise if one could not run to its end."""
    workdir = homework.autograded_folder(prepared.student)
    notebooks = dict(prepared.notebooks)
    notes = list(prepared.notes)
    flagged = set()
    lacking = {}
    for name, runner in runners.items():
        if name not in notebooks:
            continue
        run = runner.run(notebooks[name], prepared.stage, workdir, prepared.student)
        if run.result.failure:
            raise LabproofError(
                f"{name}.ipynb {run.result.failure}. Mend it or the limit, and grade again."
            )
        notebooks[name] = run.notebook
        for limit in _limits_met(run, runner):
            notes.append(f"{name}.ipynb: {limit}")
            flagged.add(name)
        if advice := _lacking_package(run, runner):
            lacking[name] = advice
    return Executed(
        prepared=prepared,
        notebooks=notebooks,
        flagged=frozenset(flagged),
        lacking=lacking,
        notes=tuple(notes),
    )


def _limits_met(run: NotebookRun, runner: Runner) -> list[str]:
    notes = []
    for index in run.result.timed_out:
        cell = grade_id(run.notebook.cells[index]) or index + 1
        notes.append(f"cell {cell} timed out after {runner.kernel.cell_seconds} s.")
    errors = (output.get("evalue", "") for output in all_outputs(run.notebook))
    if run.result.disk_full or any(_NO_SPACE.match(error) for error in errors):
        notes.append(f"writing past the disk limit of {runner.sandbox.disk_mb} MB was refused.")
    if run.result.output_cut:
        notes.append(f"output past the limit of {runner.sandbox.output_mb} MB was dropped.")
    return notes


def _lacking_package(run: NotebookRun, runner: Runner) -> str:
    """Say what to install if an import failed through no fault of the student's; else return "".

    That is so for a package of the whole kit, and for one that the source notebook lacked too.
    """
    if runner.uses_this_python and (advice := _advice_from_labproof(run.notebook)):
        return advice
    for module in missing_modules(run.notebook):
        if runner.uses_this_python and (missing := missing_package(module)):
            return str(missing)
        if module in runner.source_lacks:
            return (
                f"Neither it nor the source notebook can import {module}. Install that for "
                f"{runner.kernel.argv[0]}, and grade again."
            )
    return ""


def _advice_from_labproof(notebook: NotebookNode) -> str:
    """Return the line with which labproof itself refused a cell for lack of a package, or "".

    Student code can raise any text, so one counts only if it is what this process would say too.
    """
    for output in all_outputs(notebook):
        if output.get("ename") == MissingPackage.__name__:
            for module in KIT_ONLY:
                missing = missing_package(module)
                if missing and str(missing) == output.evalue:
                    return str(missing)
    return ""
