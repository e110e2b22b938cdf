"""Running the instructor's own notebooks before any student's.

The trial shows what to import ahead and how long a cell may take. It also shows whether the
sandbox itself fails a test, which would otherwise cost every student the points without a word.
"""

import copy
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell
from nbgrader.preprocessors import Execute
from nbgrader.utils import setenv

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.runner import Runner, plan_runner, plan_sandbox, sets_timeout
from labproof.autograde.kernels import imports
from labproof.autograde.kernels.messages import RunResult
from labproof.autograde.kernels.pool import Pool
from labproof.autograde.notebook.repair import repair
from labproof.autograde.notebook.scoring import score_notebook
from labproof.autograde.notebook.template import Template
from labproof.errors import LabproofError
from labproof.settings import STUDENT_VARIABLE

_STUDENT = "instructor"
_HEADROOM = 5  # a student's cell may take this many times the instructor's slowest


@contextmanager
def ready_runners(
    homework: Homework, execute: Execute, folder: Path
) -> Iterator[dict[str, Runner]]:
    """A runner for each notebook, with its imports done and its trial passed."""
    if not execute.enabled:  # --no-execute
        yield {}
        return
    with closing(Pool(folder, homework.options.environment)) as pool:
        fetch_models(homework)
        sandbox = plan_sandbox(homework.options, homework.layout, folder)
        to_run = [template for template in homework.wanted if not template.is_lesson]
        runners = {t.name: plan_runner(pool, sandbox, t, execute) for t in to_run}
        forked = [t for t in to_run if runners[t.name].kernel.forked]
        pool.preload([each for t in forked for each in imports.written_imports(_code(t))])
        trial = _Trial(homework, execute, folder)
        for template in to_run:
            if template.source and homework.options.check_source:
                runners[template.name] = trial.adjusted(runners[template.name], template)
        yield runners


def fetch_models(homework: Homework) -> None:
    """The sandbox has no network, and nor has a compute node."""
    for template in homework.wanted:
        for cell in template.proof_cells:
            if model := homework.lab(cell.proof_lab).model:
                model.fetch()


def _code(template: Template) -> list[str]:
    cells = _solved(template).cells if template.source else template.cells.values()
    return [cell.source for cell in cells if cell.cell_type == "code"]


@dataclass(frozen=True)
class _Trial:
    homework: Homework
    execute: Execute
    folder: Path

    def adjusted(self, runner: Runner, template: Template) -> Runner:
        """`runner`, changed as far as needed for the source to score as under stock nbgrader."""
        wanted = {name: cell.points or 0.0 for name, cell in template.cells.items() if cell.is_test}
        notebook, ran = self._in_sandbox(runner, template)
        if _fault(notebook, ran, template, wanted):
            stock = self._stock_scores(template)
            if stock != wanted:
                self.execute.log.warning("Source notebook %s fails its own tests.", template.name)
            if stock is None:
                return runner
            # The run outside may have filled the model cache, so the same runner gets another try.
            for candidate in (runner, replace(runner, kernel=replace(runner.kernel, forked=False))):
                if not _fault(notebook, ran, template, stock):
                    break
                runner = candidate
                notebook, ran = self._in_sandbox(runner, template)
            if fault := _fault(notebook, ran, template, stock):
                raise _sandbox_at_fault(template, fault)

        if runner.kernel.forked and not any(map(imports.changes_imports, _code(template))):
            outputs = notebook.cells[-1].outputs
            printed = "".join(out.text for out in outputs if out.get("name") == "stdout")
            runner.pool.preload(imports.listed_imports(printed))
        if sets_timeout(self.execute):
            return runner
        fitting = math.ceil(_HEADROOM * max(ran.seconds, default=0))
        seconds = max(runner.kernel.cell_seconds or 0, fitting)
        return replace(runner, kernel=replace(runner.kernel, cell_seconds=seconds))

    def _in_sandbox(self, runner: Runner, template: Template) -> tuple[Any, RunResult]:
        notebook = _solved(template)
        if runner.kernel.forked:
            notebook.cells.append(new_code_cell(imports.LIST_MODULES))
        if not sets_timeout(self.execute):
            runner = replace(runner, kernel=replace(runner.kernel, cell_seconds=None))
        workdir = self.homework.layout.folder("autograded", _STUDENT, self.homework.name)
        return notebook, runner.run(notebook, self._files("inside"), workdir, _STUDENT)

    def _stock_scores(self, template: Template) -> dict[str, float] | None:
        notebook = _solved(template)
        resources = {"metadata": {"path": str(self._files("outside"))}}
        stock = Execute(parent=self.execute.parent)
        if not sets_timeout(stock):
            stock.timeout = self.homework.options.seconds
        try:
            with setenv(NBGRADER_EXECUTION="autograde", **{STUDENT_VARIABLE: _STUDENT}):
                stock.preprocess(notebook, resources)
        except (RuntimeError, TimeoutError):  # its kernel died or hung
            return None
        return _scores(notebook, template)

    def _files(self, side: str) -> Path:
        """One folder for all the notebooks on a side, since one may read what another wrote."""
        folder = self.folder / side / self.homework.name
        if not folder.exists():
            folder.mkdir(parents=True)
            self.homework.copy_source_files(folder, overwritten_only=False)
            for template in self.homework.templates:
                if template.source:
                    self.homework.write_visible(_solved(template), template, folder)
        return folder


def _solved(template: Template) -> Any:
    notebook = copy.deepcopy(template.source)
    repair(notebook, template)
    return notebook


def _scores(notebook: Any, template: Template) -> dict[str, float]:
    grades = score_notebook(notebook, template)
    return {name: grades[name].score or 0.0 for name in grades if template.cells[name].is_test}


def _fault(notebook: Any, ran: RunResult, template: Template, wanted: dict[str, float]) -> str:
    if ran.failure:
        return ran.failure
    scores = _scores(notebook, template)
    failed = [name for name, score in wanted.items() if scores[name] < score]
    outputs = (out for cell in notebook.cells for out in cell.get("outputs", []))
    errors = [f"{out.ename}: {out.evalue[:200]}" for out in outputs if out.output_type == "error"]
    return f"fails {', '.join(failed)} ({errors[0] if errors else 'no error'})" if failed else ""


def _sandbox_at_fault(template: Template, fault: str) -> LabproofError:
    return LabproofError(
        f"Nothing was graded: source notebook {template.name} works as it is, but in the sandbox "
        f"it {fault}. If it reads files or variables from outside its folder, name them in "
        "c.LabProof.readable or c.LabProof.environment. If it needs the network or a GPU, set "
        'c.LabProof.isolation = "off". To skip this trial, set c.LabProof.check_source = False.'
    )
