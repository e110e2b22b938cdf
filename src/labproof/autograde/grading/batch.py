"""Grading every submission that `nbgrader autograde` was asked for."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from nbconvert.exporters import Exporter
from nbgrader.converters import Autograde

from labproof.autograde.grading.homework import Homework, load_templates
from labproof.autograde.grading.local import grade_here
from labproof.autograde.grading.preprocessors import Preprocessors
from labproof.autograde.grading.progress import Progress
from labproof.autograde.grading.saving import Saver
from labproof.autograde.grading.selection import folder_names_by_assignment, needs_grading, owners
from labproof.course.audit.recording import record_changes
from labproof.course.authoring.stamp import unbuilt_warning
from labproof.course.gradebook import AssignmentGradebook, open_gradebook
from labproof.course.grades.snapshot import Snapshot
from labproof.course.group_list import group_warnings
from labproof.course.layout import Layout
from labproof.course.secret import ensure_secret
from labproof.course.upkeep import adopt_earlier_results, catch_up, copy_due_date
from labproof.errors import LabproofError
from labproof.system.accounts import default_author
from labproof.system.locks import LockIsHeld


def grade_batch(converter: Autograde, exporter: Exporter, layout: Layout) -> None:
    """Grade each assignment that the command names. Raise at the end if any submission failed."""
    coursedir = converter.coursedir
    progress = Progress(converter.log)
    with _as_the_only_grader(layout, converter.log), open_gradebook(layout) as book:
        for name, folder_names in folder_names_by_assignment(coursedir, layout).items():
            gradebook = AssignmentGradebook(book, name, converter.create_student)
            snapshot = Snapshot.read(layout, name)
            templates = load_templates(gradebook.assignment, layout)
            preprocessors = Preprocessors.of(converter, exporter)
            homework = Homework.of(snapshot.submissions, templates, converter, preprocessors)
            students = owners(snapshot.submissions, folder_names, coursedir)
            _grade_assignment(Saver(converter, homework, snapshot, gradebook, progress), students)
    converter.log.info("%s", progress.summary())
    if progress.failed:
        # Formgrader's button grades one student, and shows this first.
        cause = f" {progress.last_failure}" if progress.failed == 1 else ""
        raise LabproofError(
            f"{progress.failed} could not be graded.{cause} `labproof export` lists each cause, "
            "and the next run tries again."
        )


def _grade_assignment(saver: Saver, students: list[str]) -> None:
    converter, homework, snapshot = saver.converter, saver.homework, saver.snapshot
    for warning in prepare_to_grade(snapshot, saver.gradebook):
        converter.log.warning("%s", warning)

    to_grade = [
        each for each in students if converter.force or needs_grading(homework, snapshot, each)
    ]
    saver.progress.skipped += len(students) - len(to_grade)
    if to_grade:
        with saver.progress.bar(homework.name, len(to_grade)):
            _grade(saver, to_grade)

    after = Snapshot.read(homework.layout, homework.name) if to_grade else snapshot
    catch_up(after, saver.gradebook, default_author())
    saver.progress.compare(snapshot, after)


def prepare_to_grade(snapshot: Snapshot, gradebook: AssignmentGradebook) -> list[str]:
    """Bring what is stored up to date, and return what the instructor should be warned of."""
    _refuse_if_the_source_is_gone(snapshot)
    adopt_earlier_results(snapshot)
    replaced = copy_due_date(snapshot, gradebook)
    with gradebook.transaction() as connection:
        record_changes(snapshot, connection)
    return [replaced, *_warnings(snapshot)] if replaced else _warnings(snapshot)


def _grade(saver: Saver, students: list[str]) -> None:
    homework = saver.homework
    if homework.options.sealed:
        ensure_secret(homework.layout)
    if homework.options.site:
        # Only here, since the sites take time to import.
        from labproof.autograde.grading.array.dispatch import grade_as_array

        grade_as_array(saver.converter, homework, students, before=saver.begin, finish=saver.finish)
    else:
        grade_here(homework, students, before=saver.begin, finish=saver.finish)


def _refuse_if_the_source_is_gone(snapshot: Snapshot) -> None:
    """A regrade without the data that the tests read would turn right answers into zeros."""
    source = snapshot.layout.source(snapshot.rows.name)
    if source.is_dir():
        return
    for student in snapshot.submissions.names:
        for result in snapshot.record(student).results.values():
            if result.made_from.data != snapshot.made_from(student).data:
                raise LabproofError(
                    f"{source} is gone, and it held files that this homework was graded with. "
                    "Put it back, and grade again."
                )


def _warnings(snapshot: Snapshot) -> list[str]:
    hidden = snapshot.layout.submitters(snapshot.rows.name, named=".*")
    warnings = [
        f"submitted/{name} is left out, since its name starts with a dot. Rename it to grade it."
        for name in hidden
    ]
    warnings += group_warnings(snapshot.layout, snapshot.rows.name, snapshot.enrolled)
    if snapshot.inputs.source_warning:
        warnings.append(snapshot.inputs.source_warning)
    if unbuilt := unbuilt_warning(snapshot.layout.source(snapshot.rows.name)):
        warnings.append(unbuilt)
    return warnings


@contextmanager
def _as_the_only_grader(layout: Layout, log: logging.Logger) -> Iterator[None]:
    lock = layout.lock()
    try:
        lock.acquire(timeout=0)
    except LockIsHeld:
        log.warning("Another grader is running in this course. Waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
