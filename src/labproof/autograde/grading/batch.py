"""Grading every submission that `nbgrader autograde` was asked for."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from filelock import Timeout
from nbconvert.exporters import Exporter
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde
from sqlalchemy.exc import OperationalError

from labproof.autograde.grading.course_hooks import run_pre_convert_hook
from labproof.autograde.grading.homework import Homework, load_templates
from labproof.autograde.grading.local import grade_here
from labproof.autograde.grading.preprocessors import Preprocessors
from labproof.autograde.grading.progress import Progress
from labproof.autograde.grading.saving import Saver
from labproof.autograde.grading.selection import needs_grading, students_by_assignment
from labproof.autograde.grading.twins import mark_twins
from labproof.course.gradebook import AssignmentGradebook
from labproof.course.layout import Layout
from labproof.course.records import Records
from labproof.errors import LabproofError
from labproof.settings import find_course


def grade_batch(converter: Autograde, exporter: Exporter) -> None:
    """Grade each assignment that the command names. Raise at the end if any submission failed."""
    coursedir = converter.coursedir
    layout = Layout.of_coursedir(coursedir)
    progress = Progress(converter.log)
    try:
        with (
            _as_the_only_grader(layout, converter.log),
            Gradebook(coursedir.db_url, coursedir.course_id) as book,
        ):
            for name, students in students_by_assignment(coursedir, layout).items():
                preprocessors = Preprocessors.of(converter, exporter)
                gradebook = AssignmentGradebook(
                    book,
                    name,
                    course=find_course(layout.root),
                    late_penalties=preprocessors.late_penalties,
                    create_student=converter.create_student,
                )
                gradebook.adopt_due_date()
                templates = load_templates(gradebook.assignment, layout)
                homework = Homework.of(name, templates, converter, preprocessors)
                _grade_assignment(converter, homework, gradebook, students, progress)
    except OperationalError as error:
        raise LabproofError(
            f"The gradebook could not be used ({error.orig}). If nbgrader was upgraded, back it "
            "up and run `nbgrader db upgrade`. Then grade again: finished work is kept."
        ) from error
    converter.log.info("%s", progress.summary())
    if progress.failed:
        raise LabproofError(
            f"{progress.failed} could not be graded and have no score. `labproof export` lists "
            "the causes; the next run tries them again."
        )


def _grade_assignment(
    converter: Autograde,
    homework: Homework,
    gradebook: AssignmentGradebook,
    students: list[str],
    progress: Progress,
) -> None:
    records = Records(homework.layout, homework.name)
    scored = gradebook.scored_students()
    to_grade = [
        student
        for student in students
        if converter.force
        or needs_grading(homework, student, records.read(student), has_score=student in scored)
    ]
    progress.skipped += len(students) - len(to_grade)
    # From here on a kill leaves these unfinished, so the next run takes them up.
    for student in to_grade:
        records.reset(student)

    if to_grade:
        saver = Saver(
            converter=converter,
            homework=homework,
            gradebook=gradebook,
            records=records,
            progress=progress,
        )
        before = partial(run_pre_convert_hook, converter, homework)
        with progress.bar(homework.name, len(to_grade)):
            if homework.options.site:
                # Only here, since the sites take time to import.
                from labproof.autograde.grading.array.dispatch import grade_as_array

                grade_as_array(converter, homework, to_grade, before=before, finish=saver.finish)
            else:
                grade_here(homework, to_grade, before=before, finish=saver.finish)

    for student, saved in mark_twins(homework, records, gradebook).items():
        progress.set_waiting(homework.name, student, saved.waits_for_a_person)


@contextmanager
def _as_the_only_grader(layout: Layout, log: logging.Logger) -> Iterator[None]:
    lock = layout.lock()
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.warning("Another grader is running in this course. Waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
