"""Which submissions to grade."""

import glob
import os
from collections import defaultdict
from pathlib import Path

from nbgrader.coursedir import CourseDirectory

from labproof.autograde.grading.homework import Homework
from labproof.course.layout import Layout
from labproof.course.records import GradingState, Record


def submission_folders(coursedir: CourseDirectory) -> list[str]:
    """Return the folders in `submitted/` that the command's student and assignment match."""
    pattern = coursedir.format_path(
        coursedir.submitted_directory, coursedir.student_id, coursedir.assignment_id
    )
    if pattern.startswith(coursedir.root):  # the course's own path is no pattern
        pattern = glob.escape(coursedir.root) + pattern.removeprefix(coursedir.root)
    return sorted(path for path in glob.glob(pattern) if os.path.isdir(path))


def students_by_assignment(coursedir: CourseDirectory, layout: Layout) -> dict[str, list[str]]:
    excluded = coursedir.student_id_exclude.split(",")
    students = defaultdict(list)
    for folder in submission_folders(coursedir):
        student, assignment = layout.owner_of(Path(folder))
        if student not in excluded:
            students[assignment].append(student)
    return students


def needs_grading(homework: Homework, student: str, record: Record | None, has_score: bool) -> bool:
    """Whether a run without --force must grade this student."""
    # With no record, stock nbgrader graded it, or was killed before it gave any score.
    is_finished = record.state is GradingState.GRADED if record else has_score
    return (
        not is_finished
        or not homework.autograded_folder(student).is_dir()
        or homework.lacks_result(student, homework.wanted)
        or homework.layout.resubmitted(student, homework.name)
    )
