"""Grading each known answer of a homework, for made-up ids."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.rehearsal import ids
from labproof.autograde.grading.rehearsal.answers import known_answers
from labproof.autograde.grading.rehearsal.grader import Grader, graded_cells
from labproof.autograde.grading.rehearsal.report import Report, Tried
from labproof.autograde.grading.rehearsal.scratch import scratch_homework
from labproof.autograde.grading.trial import ready_runners
from labproof.course.layout import Layout
from labproof.course.secret import ensure_secret
from labproof.errors import LabproofError, unknown
from labproof.system.machine import usable_cores


def rehearse(course: Layout, name: str, at_least: int) -> Report:
    """Grade the homework as its source stands now, for `at_least` ids."""
    known = [folder.name for folder in course.source(".").glob("*/")]
    if name not in known:
        raise unknown("homework in source/", name, known)
    with course.lock():
        ensure_secret(course)
    with (
        chdir(course.root),
        TemporaryDirectory(prefix="try-", dir=course.own_folder) as copy,
        TemporaryDirectory(prefix="labproof-", ignore_cleanup_errors=True) as staging,
        _logging_to_stderr() as log,
    ):
        try:
            homework = scratch_homework(course, name, Path(copy), log)
            return _rehearse(homework, Path(staging).resolve(), at_least)
        except LabproofError as error:
            # The author must mend their own file, and not our copy of it.
            copied_source = Path(copy) / course.source(name).relative_to(course.root)
            message = str(error).replace(str(copied_source), str(course.source(name)))
            raise LabproofError(message) from error


def _rehearse(homework: Homework, staging: Path, at_least: int) -> Report:
    answers = known_answers(homework)
    threads = ThreadPoolExecutor(homework.options.jobs or usable_cores())
    try:
        with ready_runners(homework, staging, checks_proofs=False) as runners:
            grader = Grader(homework, runners, staging)
            students = ids.ids_meeting(grader.draws(answers[0]), homework.course, at_least)
            futures = [
                [
                    threads.submit(grader.grade, answer, student)
                    for student in students
                    if answer.is_for(grader.variants_of(student))
                ]
                for answer in answers
            ]
            in_order = [future for each in futures for future in each]
            for future in tqdm(in_order, desc=homework.name, unit="notebook", disable=None):
                future.result()
    finally:
        threads.shutdown(cancel_futures=True)

    graded = {label: cell for label, _, cell in graded_cells(homework)}
    points = {label: cell.points or 0.0 for label, cell in graded.items() if cell.is_test}
    tried = [
        Tried(answer.kind, answer.title, [future.result() for future in runs], points)
        for answer, runs in zip(answers, futures, strict=True)
    ]
    not_tried = [label for label in graded if label not in points]
    return Report(
        homework.name, students, sum(points.values()), tried, not_tried, grader.unsealed()
    )


@contextmanager
def _logging_to_stderr() -> Iterator[logging.Logger]:
    log = logging.getLogger("labproof.try")
    log.setLevel(logging.INFO)
    handler = logging.StreamHandler()
    log.addHandler(handler)
    try:
        yield log
    finally:
        log.removeHandler(handler)
