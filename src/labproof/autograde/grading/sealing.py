"""Finding which of a notebook's tests can be sealed, by trying them on the instructor's solution.

Each round runs the source notebook with as many sealed as may be, and learns from what differs
from its ordinary run. A last round runs the blank handout, which must gain nothing by sealing.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from nbformat import NotebookNode

from labproof.autograde.grading.given_files import GivenFiles
from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.runner import NotebookRun, Runner
from labproof.autograde.judge.plan import MOST_CALLS, Findings, Plan
from labproof.autograde.judge.planning import Cell, Discoveries, Planner, Role
from labproof.autograde.kernels.messages import is_run
from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.repair import repair
from labproof.autograde.notebook.scoring import Evidence, score_notebook
from labproof.autograde.notebook.template import Template
from labproof.course.notebook_cells import SEALED_TAG, UNSEALED_TAG, sealing_tags
from labproof.course.secret import read_secret
from labproof.errors import LabproofError
from labproof.lesson.cases import NOT_COMPARED

_MOST_ROUNDS = 20
# A cell of the trial may take this many seconds, and this many times its slowest ordinary one.
_SPARE_SECONDS = 30
_SLOWDOWN = 3
_LONGEST_MESSAGE = 150

RunInFreshFolder = Callable[[Runner, NotebookNode], NotebookRun]


@dataclass(frozen=True)
class _Result:
    """How one cell did in one run."""

    error: str  # its name and message
    score: float | None
    seconds: float

    def is_like(self, other: "_Result") -> bool:
        is_same_score = self.score == other.score or (
            self.score is not None
            and other.score is not None
            and math.isclose(self.score, other.score, abs_tol=1e-6)
        )
        return is_same_score and bool(self.error) == bool(other.error)


def tags_of(cell: NotebookNode) -> list[str]:
    return sealing_tags(cell.metadata.get("tags"))


def tests_that_need_the_solution(run: NotebookRun) -> list[str]:
    return [
        grade_id(cell)
        for cell in run.notebook.cells
        if grade_id(cell) in run.readings
        and any(NOT_COMPARED in output.get("text", "") for output in cell.outputs)
    ]


class Sealing:
    """The sealed trial of one source notebook. `ordinary` is its run with nothing sealed."""

    def __init__(
        self,
        homework: Homework,
        runner: Runner,
        solved: NotebookNode,
        ordinary: NotebookRun,
        run: RunInFreshFolder,
    ) -> None:
        self._homework = homework
        self._runner = runner
        self._template = runner.template
        self._solved = solved
        self._run = run
        self._cells = _planning_cells(solved, self._template)
        self._planner = Planner(list(self._cells.values()))
        self._ordinary = self._results(ordinary)
        self._discovered = Discoveries(needs_solution=set(tests_that_need_the_solution(ordinary)))
        self._retried: set[str] = set()
        self._models = set(runner.opening_loads.fingerprints if runner.opening_loads else ())
        self._files = GivenFiles.of(homework)

    def sealed(self) -> tuple[Runner, NotebookRun | None]:
        """Return a runner that seals what can be, and its run of the source if it seals any."""
        self._rule_out_by_text()
        run = self._try_until_settled()
        self._refuse_if_a_required_test_is_unsealed()
        self._report(run)
        if run is None:
            return self._runner, None
        return self._with_plan(is_trial=False), run

    def _rule_out_by_text(self) -> None:
        for index, cell in self._cells.items():
            if cell.role is not Role.TEST:
                continue
            if UNSEALED_TAG in tags_of(self._solved.cells[index]):
                self._unseal(cell, f"is tagged {UNSEALED_TAG}")
            elif not self._runner.is_ipython:
                self._unseal(cell, "runs in a kernel that is not IPython")
            elif obstacle := self._planner.obstacle(cell):
                self._unseal(cell, obstacle)
            elif error := self._ordinary[index].error:
                self._unseal(cell, f"fails with the solution ({error})")

    def _try_until_settled(self) -> NotebookRun | None:
        for _ in range(_MOST_ROUNDS):
            if not self._sealed_tests():
                return None
            run = self._run(self._with_plan(is_trial=True), self._solved)
            if run.result.failure:
                self._unseal_all(f"is in a notebook that, sealed, {run.result.failure}")
                continue
            needs_another_round = (
                self._learn_of_names(run)
                or self._learn_of_failures(run)
                or self._load_models_ahead(run)
                or self._learn_from_blank_handout()
            )
            if not needs_another_round:
                return run
        self._unseal_all("gives different results from one trial to the next")
        return None

    def _learn_of_names(self, run: NotebookRun) -> bool:
        """Note which given names are really the kernel's. Return whether any is news."""
        discovered = self._discovered
        is_news = False
        for test, findings in run.findings.items():
            discovered.sends_at[test] = findings.sends_at
            discovered.changes[test] = findings.changed_here
            discovered.objects_at[test] = findings.objects_at
            written = {name for name in findings.changed_files if not self._is_given_whole(name)}
            if written:  # steps may have failed for that alone
                discovered.changed_files |= written
                return True
            if not discovered.failed_steps.issuperset(findings.failed_steps) or findings.changed:
                is_news = True
            discovered.failed_steps.update(findings.failed_steps)
            discovered.from_kernel.setdefault(test, set()).update(findings.changed)
        return is_news

    def _is_given_whole(self, file_name: str) -> bool:
        """Whether a cell of the instructor's writes this file out, so that it is no answer."""
        writes_it = re.compile(rf"\s*%%(write)?file +{re.escape(file_name)}\s")
        cells = self._cells.values()
        return any(cell.role is not Role.ANSWER and writes_it.match(cell.source) for cell in cells)

    def _learn_of_failures(self, run: NotebookRun) -> bool:
        """Deal with each cell that differs from the ordinary run. Return whether any does."""
        results = self._results(run)
        spoiled: set[str] = set()  # names that a failed test may have left unset
        has_failed = False
        for index, cell in self._cells.items():
            if cell.name not in run.findings:
                if not results[index].is_like(self._ordinary[index]):
                    if not has_failed:
                        self._unseal_what_it_relies_on(index)
                    return True
            elif problem := self._problem(index, results[index], run.findings[cell.name]):
                if spoiled.isdisjoint(self._planner.reads(cell)):
                    self._retry_or_unseal(cell, run.findings[cell.name], problem)
                spoiled |= self._planner.binds(cell)
                has_failed = True
        return has_failed

    def _problem(self, index: int, result: _Result, findings: Findings) -> str:
        ordinary = self._ordinary[index]
        if findings.refusal:
            return findings.refusal
        # The time counts only near the course's limit, since it differs from one run to the next.
        limit = self._runner.kernel.cell_seconds or math.inf
        is_slow = result.seconds > limit / 2 and result.seconds > _SLOWDOWN * ordinary.seconds
        if is_slow or findings.calls > MOST_CALLS:
            return "makes too many calls, or passes too much data, to be quick in the judge"
        if not result.is_like(ordinary):
            detail = result.error or findings.doubt or "it gives another score"
            return f"fails in the judge ({detail})"
        if unknown := set(findings.fetched_objects) - self._planner.bound_anywhere():
            return f"uses `{min(unknown)}`, and no statement of the source notebook defines that"
        return ""

    def _retry_or_unseal(self, test: Cell, findings: Findings, problem: str) -> None:
        """An answer may have changed an object, such as a model to fit, or drawn a figure."""
        objects = set(findings.uncompared) & self._planner.used_by_answers()
        draws = not {"plt", "pyplot"}.isdisjoint(
            self._planner.reads(test) | self._planner.binds(test)
        )
        if test.name in self._retried or not (objects or draws or findings.has_copied_objects):
            self._unseal(test, problem)
            return
        self._retried.add(test.name)
        self._discovered.from_kernel.setdefault(test.name, set()).update(objects)
        if findings.has_copied_objects:
            self._discovered.keeps_objects.add(test.name)
        if draws:
            self._discovered.uses_kernels_figures.add(test.name)

    def _unseal_what_it_relies_on(self, index: int) -> None:
        cell = self._cells[index]
        sealed = self._sealed_tests()
        earlier = [test for place, test in self._cells.items() if place < index and test in sealed]
        reads = self._planner.reads(cell)
        defining = [test for test in earlier if not reads.isdisjoint(self._planner.binds(test))]
        if not earlier:
            self._unseal_all(f"follows cell {cell.name}, which differs from one run to the next")
            return
        reason = f"leaves something behind that cell {cell.name} needs in the kernel"
        self._unseal((defining or earlier)[-1], reason)

    def _load_models_ahead(self, run: NotebookRun) -> bool:
        models = {call for findings in run.findings.values() for call in findings.models}
        if models <= self._models or not self._runner.kernel.forked:
            return False
        self._models |= models
        self._runner.pool.preload([], sorted(models))
        return True

    def _learn_from_blank_handout(self) -> bool:
        """Unseal each test that no longer notices a blank answer. Return whether there is one."""
        if self._template.handout is None:
            return False
        blank = repair(self._template.handout, self._template).notebook
        sealed = self._scores(self._run(self._with_plan(is_trial=False, is_timed=True), blank))
        earning = [test for test in self._sealed_tests() if sealed.get(test.name)]
        if not earning:
            return False
        unsealed = self._scores(self._run(self._timed(self._runner), blank))
        gaining = [
            test for test in earning if sealed[test.name] > unsealed.get(test.name, math.inf)
        ]
        for test in gaining:
            self._unseal(test, "would give points to the blank handout in the judge")
        return bool(gaining)

    def _with_plan(self, is_trial: bool, is_timed: bool = False) -> Runner:
        files = self._files.without(self._discovered.changed_files)
        tests = self._planner.plan(self._discovered)
        plan = Plan(tests, files.modules, files.hashes, is_trial, private_data=files.private_data)
        secret = f"{read_secret(self._homework.layout)} {self._homework.name} {self._template.name}"
        runner = replace(self._runner, plan=plan, secret=secret)
        return self._timed(runner) if is_trial or is_timed else runner

    def _timed(self, runner: Runner) -> Runner:
        slowest = max(result.seconds for result in self._ordinary.values())
        return runner.with_cell_seconds(math.ceil(_SPARE_SECONDS + _SLOWDOWN * slowest))

    def _scores(self, run: NotebookRun) -> dict[str, float]:
        if run.result.failure:
            return {}
        evidence = Evidence(run.readings, self._runner.solution, run.findings)
        ignored = self._homework.preprocessors.ignored_stderr
        grades = score_notebook(run.notebook, self._template, evidence, ignored)
        return {name: grade.score for name, grade in grades.items() if grade.score is not None}

    def _results(self, run: NotebookRun) -> dict[int, _Result]:
        scores = self._scores(run)
        results = {}
        for index, cell in self._cells.items():
            outputs = run.notebook.cells[index].outputs
            errors = [
                " ".join(f"{output.ename}: {output.evalue}".split())[:_LONGEST_MESSAGE]
                for output in outputs
                if output.output_type == "error"
            ]
            score = scores.get(cell.name) if cell.role is Role.TEST else None
            results[index] = _Result(errors[0] if errors else "", score, run.result.seconds[index])
        return results

    def _sealed_tests(self) -> list[Cell]:
        return [test for test in self._planner.tests if test.name not in self._discovered.unsealed]

    def _unseal(self, test: Cell, reason: str) -> None:
        self._discovered.unsealed[test.name] = reason

    def _unseal_all(self, reason: str) -> None:
        for test in self._sealed_tests():
            self._unseal(test, reason)

    def _refuse_if_a_required_test_is_unsealed(self) -> None:
        for index, cell in self._cells.items():
            reason = self._discovered.unsealed.get(cell.name)
            if reason and cell.name in self._discovered.needs_solution:
                why, remedy = "compares with the solution", "Change the test"
            elif reason and SEALED_TAG in tags_of(self._solved.cells[index]):
                why, remedy = f"is tagged {SEALED_TAG}", "Change the test or remove the tag"
            else:
                continue
            raise LabproofError(
                f"Nothing was graded: test {cell.name} of {self._template.name} {why}, so it must "
                f"be sealed, but it {reason}. {remedy}, and grade again."
            )

    def _report(self, run: NotebookRun | None) -> None:
        log, name = self._homework.options.log, self._template.name
        tests = self._planner.tests
        log.info("Sealed %d of the %d tests of %s.", len(self._sealed_tests()), len(tests), name)
        for test in tests:
            if reason := self._discovered.unsealed.get(test.name):
                log.warning("Test %s of %s is not sealed: it %s.", test.name, name, reason)
        if written := ", ".join(sorted(self._discovered.changed_files)):
            log.warning("The source of %s writes %s, so tests read the student's.", name, written)
        for test_name, findings in (run.findings if run else {}).items():
            fetched = set(findings.fetched) - self._planner.written_by_students()
            if given := sorted(fetched - self._planner.changed_by_answers()):
                log.warning(
                    "Test %s of %s is sealed, but takes %s from the student's kernel, where it can "
                    "be replaced. Seed what is random, and move the rest to the test or a locked "
                    "cell that uses no answer.",
                    test_name,
                    name,
                    ", ".join(given),
                )


def _planning_cells(solved: NotebookNode, template: Template) -> Mapping[int, Cell]:
    """Return the code cells that run, by their index."""
    handout = template.handout.cells if template.handout else []
    as_given = {cell.source for cell in handout}
    cells = {}
    for index, cell in enumerate(solved.cells):
        if not is_run(cell):
            continue
        wanted = template.cells.get(grade_id(cell))
        if wanted is None:
            # One that students never got, or got otherwise, is part of the solution.
            role = Role.UNLOCKED if cell.source in as_given or not handout else Role.ANSWER
            cells[index] = Cell(f"number {index + 1}", role, cell.source, released="")
            continue
        role = Role.ANSWER if wanted.solution else Role.LOCKED
        role = Role.TEST if wanted.is_test else role
        cells[index] = Cell(wanted.name, role, cell.source, wanted.released)
    return cells
