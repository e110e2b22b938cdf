"""Preparing, running and scoring submissions on this machine. The gradebook is not touched."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import OperationalError

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.preprocessors import Pipeline
from labproof.autograde.grading.submission import Submission
from labproof.autograde.grading.trial import ready_runners
from labproof.errors import LabproofError
from labproof.system.machine import usable_cores

Step = Callable[[Submission], None]


def work_through(
    homework: Homework,
    pipeline: Pipeline,
    students: Iterable[str],
    folder: Path,
    before: Step,
    finish: Step,
) -> None:
    """`finish` gets each submission, scored or with its `failure`, in the caller's thread."""
    jobs, log = homework.options.jobs or usable_cores(), homework.options.log
    running: dict[Future[None], Submission] = {}

    def finish_until(left: int) -> None:
        while len(running) > left:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                submission = running.pop(future)
                with failing_alone(submission, log):
                    future.result()
                    submission.score()
                finish(submission)

    # Threads only wait for notebooks.
    with (
        ThreadPoolExecutor(jobs) as threads,
        ready_runners(homework, pipeline.execute, folder) as runners,
    ):
        for number, student in enumerate(students):
            submission = Submission(homework, pipeline, student, folder / str(number))
            with failing_alone(submission, log):
                before(submission)
                submission.prepare()
                running[threads.submit(submission.run, runners)] = submission
            if submission.failure:
                finish(submission)
            finish_until(2 * jobs)
        finish_until(0)


@contextmanager
def failing_alone(submission: Submission, log: logging.Logger) -> Iterator[None]:
    """Whatever goes wrong with one submission is its own failure, and no one else's."""
    try:
        yield
    except OperationalError:
        raise
    except Exception as error:
        log.debug("While grading %s", submission.student, exc_info=True)
        first_line = str(error).partition("\n")[0][:300]
        unforeseen = f"{type(error).__name__}: {first_line}. Run with --debug for the traceback."
        submission.failure = str(error) if isinstance(error, LabproofError) else unforeseen
