"""Running the instructor's own notebooks before any student's.

The trial shows what to import ahead, how long a cell may take and which tests end on a score. It
also shows whether a cell fails only in our kernel, which could cost every student points without
a word.
"""

import copy
import math
import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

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
from labproof.autograde.grading.sealing import Sealing, tags_of, tests_that_need_the_solution
from labproof.autograde.grading.submission.proofs import import_model_libraries
from labproof.autograde.kernels import imports
from labproof.autograde.kernels.messages import OpeningLoads
from labproof.autograde.kernels.pool import Pool
from labproof.autograde.notebook.failed_imports import FailedImport, failed_imports
from labproof.autograde.notebook.outcome import Outcome, shortfall
from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.reading import Reading, has_error
from labproof.autograde.notebook.repair import repair
from labproof.autograde.notebook.scoring import Evidence, gives_a_score, score_notebook
from labproof.autograde.notebook.template import Template
from labproof.autograde.sandbox import gpu
from labproof.course.notebook_cells import SEALED_TAG
from labproof.errors import LabproofError
from labproof.settings import PRIVATE_FOLDER, STUDENT_VARIABLE
from labproof.system.judge_hook import TRIAL_VARIABLE

_STUDENT = "instructor"
_TO_SEAL = "Sealing needs a source notebook that runs, and c.LabProof.check_source = True."
_HEADROOM = 5  # a student's cell may take this many times the instructor's slowest


@contextmanager
def ready_runners(
    homework: Homework, folder: Path, checks_proofs: bool = True
) -> Iterator[dict[str, Runner]]:
    """Yield a runner for each notebook, by name, with its imports done and its trial passed."""
    execute = homework.preprocessors.execute
    if not execute.enabled:  # --no-execute
        yield {}
        return
    variables = list(homework.options.environment)
    if homework.options.gpu:
        variables += gpu.VARIABLES
    with closing(Pool(folder, variables)) as pool:
        homework.fetch_models()
        sandbox = plan_sandbox(homework.options, homework.layout, folder)
        templates = [template for template in homework.wanted if not template.is_lesson]
        instructors_files = set(homework.instructors_files)

        runners = {}
        to_import = []
        for template in templates:
            runners[template.name] = plan_runner(
                pool, sandbox, template, execute, instructors_files
            )
            if runners[template.name].kernel.forked:
                to_import += imports.written_imports(_code(template))
        with ThreadPoolExecutor(1) as thread:
            if checks_proofs:  # on the other core, while the nursery does its own imports
                thread.submit(import_model_libraries, homework)
            pool.preload(to_import)

        for template in templates:
            if template.source and homework.options.check_source:
                trial = _Trial(homework, template, folder)
                runners[template.name] = trial.adjusted(runners[template.name])
            else:
                _nothing_can_be_sealed(homework, template, "there is no trial of its source")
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
        """Return `runner`, changed as far as needed for the source to run as under nbgrader."""
        if self.homework.options.sealed or self.homework.private_files:
            shutil.copytree(self._working_folder("inside"), self._untouched_folder)
            for name in self.homework.private_files:
                (self._untouched_folder / name).unlink(missing_ok=True)
        runner = runner.noting_opening_loads(_solved(self.template))
        run = self._run_in_sandbox(runner)
        if self._shortfall(run, Outcome.flawless(self.template)):
            stock = self._stock_outcome()
            if stock is None:
                self._warn("dies or hangs under stock nbgrader")
                _nothing_can_be_sealed(self.homework, self.template, "its source does not run")
                return replace(runner, solution=_solution(run), opening_loads=None)
            runner, run = self._catch_up(runner, run, stock)

        runner = replace(runner, solution=_solution(run))
        if failed := self._tests_short_of_full_marks(run):
            self._warn(f"fails its own tests: {', '.join(failed)}")
            runner = replace(runner, source_lacks=self._lacking_packages(run))
        self._warn_of_numbers_that_are_no_scores(runner.solution)

        runner = self._with_all_loaded_ahead(runner, run)
        runner, sealed_run = self._sealed(runner, run)
        if self.homework.private_files and sealed_run is None:
            self._refuse_if_the_kernel_needs_private_files(runner, run)
        runner = replace(runner, trial_seconds=sum((sealed_run or run).result.seconds))
        if sets_timeout(self._execute):
            return runner
        seconds = [*run.result.seconds, *(sealed_run.result.seconds if sealed_run else ())]
        fitting = math.ceil(_HEADROOM * max(seconds, default=0))
        return runner.with_cell_seconds(max(runner.kernel.cell_seconds or 0, fitting))

    def _with_all_loaded_ahead(self, runner: Runner, run: NotebookRun) -> Runner:
        """Have the nursery import what the run did, and hold the models of its first cells."""
        changes_imports = any(imports.changes_imports(source) for source in _code(self.template))
        if not runner.kernel.forked or changes_imports:
            return replace(runner, opening_loads=None)
        modules = imports.listed_imports(_printed_by_last_cell(run.notebook))
        fingerprints = run.result.fingerprints
        if not runner.opening_loads or not fingerprints:
            runner.pool.preload(modules)
            return replace(runner, opening_loads=None)
        runner.pool.preload(modules, list(fingerprints))
        return replace(runner, opening_loads=OpeningLoads(runner.opening_loads.cells, fingerprints))

    def _sealed(self, runner: Runner, run: NotebookRun) -> tuple[Runner, NotebookRun | None]:
        if not self.homework.options.sealed:
            if tests := tests_that_need_the_solution(run):
                raise LabproofError(
                    f"Nothing was graded: test {tests[0]} of {self.template.name} compares with "
                    "the solution, which only a sealed test can. Set c.LabProof.sealed = True."
                )
            return runner, None
        solved = _solved(self.template)
        return Sealing(self.homework, runner, solved, run, self._run_in_fresh_folder).sealed()

    def _refuse_if_the_kernel_needs_private_files(self, runner: Runner, run: NotebookRun) -> None:
        """The first run had them. A sealed run that agrees with it shows that no kernel must."""
        solved = _solved(self.template)
        with_them = Outcome.of(run.notebook.cells[: len(solved.cells)], self.template)
        if not sets_timeout(self._execute):
            runner = runner.with_cell_seconds(None)
        if problem := self._shortfall(self._run_in_fresh_folder(runner, solved), with_them):
            raise LabproofError(
                f"Nothing was graded: without {PRIVATE_FOLDER}/, source notebook "
                f"{self.template.name} {problem}. Only a sealed test can read that folder. Set "
                "c.LabProof.sealed = True, and use it in no other cell."
            )

    @property
    def _untouched_folder(self) -> Path:
        """The working folder before this notebook first ran, without the private files."""
        return self.folder / "untouched" / self.template.name

    def _run_in_fresh_folder(self, runner: Runner, notebook: NotebookNode) -> NotebookRun:
        with TemporaryDirectory(dir=self.folder) as name:
            shutil.copytree(self._untouched_folder, name, dirs_exist_ok=True)
            workdir = self.homework.autograded_folder(_STUDENT)
            return runner.as_trial().run(notebook, Path(name), workdir, _STUDENT)

    def _tests_short_of_full_marks(self, run: NotebookRun) -> list[str]:
        evidence = Evidence(run.readings, _solution(run))
        ignored = self.homework.preprocessors.ignored_stderr
        grades = score_notebook(run.notebook, self.template, evidence, ignored)
        return [name for name in run.readings if grades[name].score != self._points(name)]

    def _points(self, test: str) -> float:
        return self.template.cells[test].points or 0.0

    def _warn(self, predicate: str) -> None:
        self._execute.log.warning("Source notebook %s %s.", self.template.name, predicate)

    def _warn_of_numbers_that_are_no_scores(self, solution: Mapping[str, Reading]) -> None:
        for name, reading in solution.items():
            number = (reading.result or reading.shown).number
            points = self._points(name)
            if points and number is not None and not gives_a_score(reading, points):
                self._warn(
                    f"ends test {name} on {number:g}, and not on its {points:g} points, so that "
                    "result is not read as a score. If it is one, end the test on `float(...)`"
                )

    def _catch_up(
        self, runner: Runner, run: NotebookRun, stock: Outcome
    ) -> tuple[Runner, NotebookRun]:
        """Return a runner that does as well as stock nbgrader, and its run. Raise if none does."""
        if self._shortfall(run, stock):
            # The run outside may have filled the model cache, so the same runner gets another try.
            run = self._run_in_sandbox(runner)
        if self._shortfall(run, stock):
            runner = runner.without_forking()
            run = self._run_in_sandbox(runner)
        if problem := self._shortfall(run, stock):
            raise LabproofError(
                f"Nothing was graded: source notebook {self.template.name} works as it is, but "
                f"{_cause_and_remedy(run, runner, problem)} To skip this trial, set "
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
        return runner.as_trial().run(notebook, self._working_folder("inside"), workdir, _STUDENT)

    def _stock_outcome(self) -> Outcome | None:
        """Run it as stock nbgrader would, with no sandbox. Return None if it dies or hangs."""
        notebook = _solved(self.template)
        resources = {"metadata": {"path": str(self._working_folder("outside"))}}
        stock = Execute(parent=self._execute.parent)
        if not sets_timeout(stock):
            stock.timeout = self.homework.options.seconds
        variables = {STUDENT_VARIABLE: _STUDENT, TRIAL_VARIABLE: "1"}
        try:
            with setenv(NBGRADER_EXECUTION="autograde", **variables):
                stock.preprocess(notebook, resources)
        except (RuntimeError, TimeoutError):
            return None
        return Outcome.of(notebook.cells, self.template)

    def _working_folder(self, side: str) -> Path:
        """All the notebooks on one side share it, since one may read what another wrote."""
        homework = self.homework
        folder = self.folder / side / homework.name
        if not folder.exists():
            folder.mkdir(parents=True)
            files = [*homework.source_files, *homework.private_files]
            homework.copy_source_files(files, folder)
            for template in homework.templates:
                if template.source:
                    write_without_hidden_tests(_solved(template), template, folder)
        return folder

    def _shortfall(self, run: NotebookRun, wanted: Outcome) -> str:
        """Say how the run fell short of this outcome, if it did, as the end of a sentence."""
        if run.result.failure:
            return run.result.failure
        # The cell that lists the modules is not the source's own.
        own_cells = run.notebook.cells[: len(_solved(self.template).cells)]
        return shortfall(own_cells, run.readings, self.template, wanted)


def _nothing_can_be_sealed(homework: Homework, template: Template, reason: str) -> None:
    """Say so if the course asks for sealing, and raise if a test's tag requires it."""
    tests = [cell for cell in template.cells.values() if cell.is_test]
    if homework.private_files and any(PRIVATE_FOLDER in test.source for test in tests):
        raise LabproofError(
            f"Nothing was graded: a test of {template.name} uses {PRIVATE_FOLDER}/, so it must be "
            f"sealed, but {reason}. {_TO_SEAL}"
        )
    if not homework.options.sealed or not tests:
        return
    cells = template.source.cells if template.source else []
    if required := [grade_id(cell) for cell in cells if SEALED_TAG in tags_of(cell)]:
        raise LabproofError(
            f"Nothing was graded: test {required[0]} of {template.name} is tagged {SEALED_TAG}, "
            f"but {reason}. {_TO_SEAL}"
        )
    homework.options.log.warning("No test of %s is sealed: %s. %s", template.name, reason, _TO_SEAL)


def _cause_and_remedy(run: NotebookRun, runner: Runner, problem: str) -> str:
    if run.ran_out_of_disk:
        return (
            f"it writes more than the limit of {runner.sandbox.disk_mb} MB, and so {problem}. "
            "Raise c.LabProof.disk_mb."
        )
    if run.result.timed_out:
        return f"here a cell times out, and so it {problem}. Raise c.Execute.timeout."
    if "(c.LabProof." in run.result.failure:
        return f"here it {problem}. Raise that limit."
    return (
        f"in the sandbox it {problem}. If it reads files or variables from outside its folder, "
        "name them in c.LabProof.readable or c.LabProof.environment. If it needs a GPU, set "
        "c.LabProof.gpu = True. If it needs the network, or a system call that the sandbox shuts, "
        'as a debugger does, set c.LabProof.isolation = "off".'
    )


def _solution(run: NotebookRun) -> dict[str, Reading]:
    """Return what each test gave. One that raised an error shows nothing of a right answer."""
    return {
        grade_id(cell): run.readings[grade_id(cell)]
        for cell in run.notebook.cells
        if grade_id(cell) in run.readings and not has_error(cell.outputs)
    }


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
