"""Running the instructor's own notebooks before any student's.

The trial shows what to import ahead and how long a cell may take. It also shows whether the
sandbox itself fails a test, which would otherwise cost every student the points without a word.
"""

import copy
import math
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from nbgrader.preprocessors import Execute
from nbgrader.utils import setenv

from labproof.autograde.grading.homework import Homework, write_without_hidden_tests
from labproof.autograde.grading.runner import (
    NotebookRun,
    Runner,
    plan_runner,
    plan_sandbox,
    sets_timeout,
)
from labproof.autograde.kernels import imports
from labproof.autograde.kernels.pool import Pool
from labproof.autograde.notebook.failed_imports import FailedImport, failed_imports
from labproof.autograde.notebook.read import all_outputs
from labproof.autograde.notebook.repair import repair
from labproof.autograde.notebook.scoring import score_notebook
from labproof.autograde.notebook.template import Template
from labproof.errors import LabproofError
from labproof.settings import STUDENT_VARIABLE
from labproof.system.listing import copy_files

_STUDENT = "instructor"
_HEADROOM = 5  # a student's cell may take this many times the instructor's slowest

_Scores = Mapping[str, float]  # by test


@contextmanager
def ready_runners(homework: Homework, folder: Path) -> Iterator[dict[str, Runner]]:
    """Yield a runner for each notebook, by name, with its imports done and its trial passed."""
    execute = homework.preprocessors.execute
    if not execute.enabled:  # --no-execute
        yield {}
        return
    with closing(Pool(folder, homework.options.environment)) as pool:
        homework.fetch_models()
        sandbox = plan_sandbox(homework.options, homework.layout, folder)
        templates = [template for template in homework.wanted if not template.is_lesson]

        runners = {}
        to_import = []
        for template in templates:
            runners[template.name] = plan_runner(pool, sandbox, template, execute)
            if runners[template.name].kernel.forked:
                to_import += imports.written_imports(_code(template))
        pool.preload(to_import)

        for template in templates:
            if template.source and homework.options.check_source:
                trial = _Trial(homework, template, folder)
                runners[template.name] = trial.adjusted(runners[template.name])
        yield runners


@dataclass(frozen=True)
class _Trial:
    """The trial of one source notebook."""

    homework: Homework
    template: Template
    folder: Path

    @property
    def _execute(self) -> Execute:
        return self.homework.preprocessors.execute

    def adjusted(self, runner: Runner) -> Runner:
        """Return `runner`, changed as far as needed for the source to score as under nbgrader."""
        tests = [cell for cell in self.template.cells.values() if cell.is_test]
        full_marks = {cell.name: cell.points or 0.0 for cell in tests}
        run = self._run_in_sandbox(runner)
        if self._shortfall(run, full_marks):
            stock_scores = self._stock_scores()
            if stock_scores != full_marks:
                self._execute.log.warning(
                    "Source notebook %s fails its own tests.", self.template.name
                )
            if stock_scores is None:
                return runner
            runner, run = self._catch_up(runner, run, stock_scores)
            if stock_scores != full_marks:
                runner = replace(runner, source_lacks=self._lacking_packages(run))

        changes_imports = any(imports.changes_imports(source) for source in _code(self.template))
        if runner.kernel.forked and not changes_imports:
            runner.pool.preload(imports.listed_imports(_printed_by_last_cell(run.notebook)))
        if sets_timeout(self._execute):
            return runner
        fitting = math.ceil(_HEADROOM * max(run.result.seconds, default=0))
        return runner.with_cell_seconds(max(runner.kernel.cell_seconds or 0, fitting))

    def _catch_up(
        self, runner: Runner, run: NotebookRun, stock_scores: _Scores
    ) -> tuple[Runner, NotebookRun]:
        """Return a runner that scores as stock nbgrader did, and its run. Raise if none does."""
        if self._shortfall(run, stock_scores):
            # The run outside may have filled the model cache, so the same runner gets another try.
            run = self._run_in_sandbox(runner)
        if self._shortfall(run, stock_scores):
            runner = runner.without_forking()
            run = self._run_in_sandbox(runner)
        if shortfall := self._shortfall(run, stock_scores):
            raise LabproofError(
                f"Nothing was graded: source notebook {self.template.name} "
                f"works as it is, but in the sandbox it {shortfall}. If it reads files or "
                "variables from outside its folder, name them in c.LabProof.readable or "
                "c.LabProof.environment. If it needs the network or a GPU, set "
                'c.LabProof.isolation = "off". To skip this trial, set '
                "c.LabProof.check_source = False."
            )
        return runner, run

    def _lacking_packages(self, run: NotebookRun) -> tuple[FailedImport, ...]:
        """Return the run's failed imports, without those of a file that students hand in."""
        return tuple(
            failed
            for failed in failed_imports(run.notebook)
            if not (failed.module and self.homework.most_hand_in(failed.module))
        )

    def _run_in_sandbox(self, runner: Runner) -> NotebookRun:
        notebook = _solved(self.template)
        if runner.kernel.forked:
            notebook.cells.append(new_code_cell(imports.LIST_MODULES))
        if not sets_timeout(self._execute):
            runner = runner.with_cell_seconds(None)
        workdir = self.homework.autograded_folder(_STUDENT)
        return runner.run(notebook, self._working_folder("inside"), workdir, _STUDENT)

    def _stock_scores(self) -> _Scores | None:
        """Run it as stock nbgrader would, with no sandbox. Return None if it dies or hangs."""
        notebook = _solved(self.template)
        resources = {"metadata": {"path": str(self._working_folder("outside"))}}
        stock = Execute(parent=self._execute.parent)
        if not sets_timeout(stock):
            stock.timeout = self.homework.options.seconds
        try:
            with setenv(NBGRADER_EXECUTION="autograde", **{STUDENT_VARIABLE: _STUDENT}):
                stock.preprocess(notebook, resources)
        except (RuntimeError, TimeoutError):
            return None
        return self._scores(notebook)

    def _working_folder(self, side: str) -> Path:
        """All the notebooks on one side share it, since one may read what another wrote."""
        homework = self.homework
        folder = self.folder / side / homework.name
        if not folder.exists():
            folder.mkdir(parents=True)
            copy_files(homework.source_folder, homework.source_files, folder)
            for template in homework.templates:
                if template.source:
                    write_without_hidden_tests(_solved(template), template, folder)
        return folder

    def _scores(self, notebook: NotebookNode) -> _Scores:
        return {
            name: grade.score or 0.0
            for name, grade in score_notebook(notebook, self.template).items()
            if self.template.cells[name].is_test
        }

    def _shortfall(self, run: NotebookRun, wanted: _Scores) -> str:
        """Say how the run fell short of these scores, if it did, as the end of a sentence."""
        if run.result.failure:
            return run.result.failure
        scores = self._scores(run.notebook)
        failed = [name for name, score in wanted.items() if scores[name] < score]
        if not failed:
            return ""
        return f"fails {', '.join(failed)} ({_first_error(run.notebook)})"


def _solved(template: Template) -> NotebookNode:
    """Return the source notebook as if a student had handed it in."""
    assert template.source
    return repair(copy.deepcopy(template.source), template).notebook


def _code(template: Template) -> list[str]:
    cells = _solved(template).cells if template.source else template.cells.values()
    return [cell.source for cell in cells if cell.cell_type == "code"]


def _printed_by_last_cell(notebook: NotebookNode) -> str:
    outputs = notebook.cells[-1].outputs
    return "".join(output.text for output in outputs if output.get("name") == "stdout")


def _first_error(notebook: NotebookNode) -> str:
    for output in all_outputs(notebook):
        if output.output_type == "error":
            return f"{output.ename}: {output.evalue[:200]}"
    return "no error"
