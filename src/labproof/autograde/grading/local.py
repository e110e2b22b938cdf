"""Taking submissions through prepare, execute and score on this machine, several at a time."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.runner import Runner
from labproof.autograde.grading.submission.execute import execute
from labproof.autograde.grading.submission.failures import attempt
from labproof.autograde.grading.submission.prepare import prepare
from labproof.autograde.grading.submission.score import score
from labproof.autograde.grading.submission.values import Executed, Failed, Prepared, Scored
from labproof.autograde.grading.trial import ready_runners
from labproof.system.machine import usable_cores

Before = Callable[[str], None]
Finish = Callable[[Scored | Failed], None]


def grade_here(
    homework: Homework, students: Iterable[str], *, before: Before, finish: Finish
) -> None:
    """Call `before` with each student's id, grade them, and call `finish` with the outcome.

    Both are called in the caller's thread. Other threads do nothing but wait for notebooks.
    """
    jobs = homework.options.jobs or usable_cores()
    running: dict[Future[Executed], Prepared] = {}

    def start(student: str, stage: Path, runners: Mapping[str, Runner]) -> None:
        before(student)
        prepared = prepare(homework, student, stage)
        running[threads.submit(execute, homework, prepared, runners)] = prepared

    def finish_those_done() -> None:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            prepared = running.pop(future)
            finish(attempt(homework, prepared.student, partial(_score_result, homework, future)))
            shutil.rmtree(prepared.stage, ignore_errors=True)

    with TemporaryDirectory(prefix="labproof-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        # The runners close first, which ends the notebooks that the threads wait for.
        with ThreadPoolExecutor(jobs) as threads, ready_runners(homework, folder) as runners:
            for number, student in enumerate(students):
                stage = folder / str(number)
                if failed := attempt(homework, student, partial(start, student, stage, runners)):
                    finish(failed)
                    shutil.rmtree(stage, ignore_errors=True)
                while len(running) > 2 * jobs:  # enough to keep each core busy
                    finish_those_done()
            while running:
                finish_those_done()


def _score_result(homework: Homework, future: Future[Executed]) -> Scored:
    return score(homework, future.result())
