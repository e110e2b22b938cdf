"""Which submissions to grade."""

import glob
import os
from collections import defaultdict
from pathlib import Path

from nbgrader.coursedir import CourseDirectory

from labproof.autograde.grading.homework import Homework
from labproof.autograde.notebook.template import Template
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.submissions import Submissions
from labproof.proof.identity import fold


def submission_folders(coursedir: CourseDirectory) -> list[str]:
    """Return the folders in `submitted/` that the command's student and assignment match."""
    if exact := _matching(coursedir, coursedir.student_id):
        return exact
    layout = Layout.of(coursedir.root, coursedir.trait_values())
    return [
        folder
        for folder in _matching(coursedir, "*")
        if fold(layout.owner_of(Path(folder))[0]) == fold(coursedir.student_id)
    ]


def folder_names_by_assignment(coursedir: CourseDirectory, layout: Layout) -> dict[str, set[str]]:
    """Return the students' names on those folders."""
    names = defaultdict(set)
    for folder in submission_folders(coursedir):
        name, assignment = layout.owner_of(Path(folder))
        names[assignment].add(name)
    return names


def owners(submissions: Submissions, names: set[str], coursedir: CourseDirectory) -> list[str]:
    """Return the holders of the folders with these names, without those that are excluded."""
    excluded = {fold(student) for student in coursedir.student_id_exclude.split(",")}
    return [
        student
        for student in submissions.names
        if names.intersection(submissions.all_names(student))
        if not all(fold(member) in excluded for member in submissions.members_of(student))
    ]


def needs_grading(homework: Homework, snapshot: Snapshot, student: str) -> bool:
    """Whether a run without --force must grade this student."""
    if snapshot.record(student).failure:
        return True
    if any(snapshot.why_not_current(student, template.name) for template in homework.wanted):
        return True
    # Feedback and Formgrader show what is in `autograded/`, so that must be this result's too.
    if not homework.autograded_folder(student).is_dir():
        return True
    return not all(_is_published(homework, snapshot, student, each) for each in homework.wanted)


def _is_published(homework: Homework, snapshot: Snapshot, student: str, template: Template) -> bool:
    result = snapshot.record(student).results[template.name]
    published = homework.autograded_folder(student) / template.file_name
    if result.is_stamped:
        return published.is_file() and result.made_from.digest.encode() in published.read_bytes()
    was_handed_in = (homework.submitted_folder(student) / template.file_name).exists()
    return published.exists() or not was_handed_in


def _matching(coursedir: CourseDirectory, student: str) -> list[str]:
    pattern = coursedir.format_path(coursedir.submitted_directory, student, coursedir.assignment_id)
    if pattern.startswith(coursedir.root):  # the course's own path is no pattern
        pattern = glob.escape(coursedir.root) + pattern.removeprefix(coursedir.root)
    return sorted(path for path in glob.glob(pattern) if os.path.isdir(path))
