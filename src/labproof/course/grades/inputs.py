"""The hashes of all that a result would be made from, if it were made now.

The grader and the export must arrive at the same hashes. So settings count as they stand in the
course's own files, and a flag on one run does not. Records store the hashes: a change to a recipe
puts every result out of date.
"""

import fnmatch
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from traitlets.config.loader import Config, LazyConfigValue

from labproof.course.fingerprints import file_hash, value_hash
from labproof.course.grades.rows import PROOF_PREFIX, AssignmentRows, NotebookRows
from labproof.course.layout import Layout
from labproof.course.notebook_cells import Cell, read_cells, sealing_tags
from labproof.course.private import is_only_for_the_author
from labproof.course.records import MadeFrom
from labproof.course.submissions import Submissions
from labproof.errors import LabproofError
from labproof.lesson.groups import GROUPS_FILE, GroupList
from labproof.proof.identity import fold
from labproof.settings import COURSE_FILE, Course
from labproof.system.listing import list_files

_NBGRADER_IGNORES = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]
# The grader refuses a larger submission unless told otherwise, and reading one would hold up all.
_MOST_MB_READ = 500

# The settings that can change a score, by section. None stands for all of a section's.
_SETTINGS: Mapping[str, Sequence[str] | None] = {
    "Execute": None,
    "ExecutePreprocessor": None,
    "NotebookClient": None,
    "IgnorePattern": None,
    "Autograde": ("sanitize_preprocessors", "autograde_preprocessors"),
    "LabProof": (
        "isolation",
        "seconds",
        "memory_mb",
        "processes",
        "disk_mb",
        "output_mb",
        "submission_mb",
        "readable",
        "environment",
        "gpu",
        "check_source",
        "sealed",
    ),
}


class Inputs:
    """The inputs of one assignment. Those that all students share are read once."""

    def __init__(self, layout: Layout, course: Course, rows: AssignmentRows) -> None:
        self._layout = layout
        self._course = course
        self._rows = rows
        self._source = layout.source(rows.name)

    def made_from(self, submissions: Submissions, student: str) -> MadeFrom:
        """Return the hashes for one student. In a group, any member's folder may hold the proof."""
        work = value_hash([self._contents(folder) for folder in submissions.all_folders(student)])
        settings = self._settings
        if group := submissions.groups.group_of(student):
            settings = value_hash([settings, [fold(each) for each in (group.id, *group.members)]])
        return MadeFrom(work=work, tests=self._tests, data=self._data, settings=settings)

    @property
    def shared(self) -> tuple[str, ...]:
        """The hashes of all but the students' own work."""
        return (self._tests, self._data, self._settings)

    def file_hashes(self, folder: Path) -> dict[str, str]:
        """Return the hash of each file in a submission, by name. What is no plain file has ""."""
        listing = list_files(folder, self._ignored)
        most_mb = self._layout.own_config.LabProof.get("submission_mb", _MOST_MB_READ)
        if sum(listing.sizes.values()) > most_mb * 2**20:
            hashes = {name: _size_and_date(folder / name) for name in listing.sizes}
        else:
            hashes = {name: file_hash(folder / name) for name in listing.sizes}
        return hashes | dict.fromkeys(listing.skipped, "")

    @cached_property
    def source_warning(self) -> str:
        """Say so if the source has tests or points that the gradebook, which rules, does not."""
        changed = []
        for name, rows in self._rows.notebooks.items():
            changed += _cells_that_differ(read_cells(self._source / f"{name}.ipynb"), rows)
        if not changed:
            return ""
        return (
            f"The source notebook differs from the gradebook in {', '.join(changed)}, and grading "
            "goes by the gradebook. To use the source's, run `labproof update` and grade again."
        )

    def _contents(self, folder: Path) -> object:
        try:
            return self.file_hashes(folder)
        except (OSError, LabproofError):
            return "unreadable"  # grading it says why, and nobody else is held up

    @cached_property
    def _ignored(self) -> list[str]:
        given = self._layout.own_config.CourseDirectory.get("ignore", _NBGRADER_IGNORES)
        if isinstance(given, LazyConfigValue):  # the file appends to nbgrader's list
            given = given.get_value(_NBGRADER_IGNORES)
        return list(given)

    @cached_property
    def _tests(self) -> str:
        notebooks = self._rows.notebooks.items()
        return value_hash({name: self._what_decides(name, rows) for name, rows in notebooks})

    def _what_decides(self, name: str, rows: NotebookRows) -> object:
        """Return the parts of a notebook that decide a score. Its instructions do not."""
        if not rows.source_cells:
            return None
        cells = [cell for cell in rows.source_cells if cell.cell_type == "code" or not cell.locked]
        # The solution's own run says which results are scores.
        source = read_cells(self._source / f"{name}.ipynb")
        solution = [cell.code for cell in source if cell.code]
        decides: dict[str, object] = {
            "kernel": rows.kernelspec,
            "points": {name: float(cell.max_score) for name, cell in rows.graded.items()},
            "cells": [asdict(cell) for cell in cells],
            "solution": solution,
        }
        tags = {
            cell.metadata.nbgrader.grade_id: sealing_tags(cell.metadata.tags) for cell in source
        }
        if any(tags.values()):  # a notebook without any keeps the hash that it always had
            decides["tags"] = {name: each for name, each in tags.items() if each}
        return decides

    @cached_property
    def _data(self) -> str:
        # Of the course file and the groups only a few lines matter, which are among the settings.
        left_out = [*self._ignored, "*.ipynb", COURSE_FILE]
        group_list = self._source / GROUPS_FILE.format(self._rows.name)
        if GroupList.is_one(group_list):
            left_out.append(group_list.name)

        def counts(name: str) -> bool:
            return not any(fnmatch.fnmatch(name, pattern) for pattern in left_out)

        hashes = {}
        for folder, subfolders, names in os.walk(self._source):
            subfolders[:] = filter(counts, subfolders)
            for path in (Path(folder, name) for name in filter(counts, names)):
                name = str(path.relative_to(self._source))
                # As in nbgrader, a link to a file counts as that file.
                if path.is_file() and not is_only_for_the_author(self._source, name):
                    hashes[name] = _hash_if_readable(path)
        return value_hash(hashes)

    @cached_property
    def _settings(self) -> str:
        config = self._layout.own_config
        students_own = _plain(config.Autograde.get("exclude_overwriting", {}))
        if isinstance(students_own, dict):
            students_own = students_own.get(self._rows.name)
        settings = {
            "config": _grading_settings(config),
            "students' own files": students_own,
            "drawn for": [self._course.name, self._course.term],
            "models": {lab: self._course.models.get(lab) for lab in self._labs()},
        }
        return value_hash(settings)

    def _labs(self) -> list[str]:
        names = [name for rows in self._rows.notebooks.values() for name in rows.graded]
        return [name.removeprefix(PROOF_PREFIX) for name in names if name.startswith(PROOF_PREFIX)]


def _cells_that_differ(cells: Sequence[Cell], rows: NotebookRows) -> list[str]:
    stored_code = {cell.name: cell.source.strip() for cell in rows.source_cells}
    differing = []
    for cell in cells:
        marks = cell.metadata.nbgrader
        stored = rows.graded.get(marks.grade_id)
        if stored is None:
            continue
        # nbgrader writes the code of an AUTOTEST as it makes the handout.
        is_plain_test = stored.is_test and "AUTOTEST" not in cell.code
        other_code = is_plain_test and cell.code.strip() != stored_code.get(marks.grade_id)
        if other_code or marks.points != stored.max_score:
            differing.append(marks.grade_id)
    return differing


def _hash_if_readable(path: Path) -> str:
    try:
        return file_hash(path)
    except OSError:
        return "unreadable"  # grading names it, and other homework is not held up


def _size_and_date(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _grading_settings(config: Config) -> dict[str, object]:
    return {
        f"{section}.{name}": _plain(value)
        for section, names in _SETTINGS.items()
        for name, value in config.get(section, {}).items()
        if names is None or name in names
    }


def _plain(value: object) -> object:
    """Return a setting as JSON can hold it. A class, a function or an object goes by its name."""
    if isinstance(value, LazyConfigValue):
        changes = value.to_dict()
        return _plain(changes.get("update", changes))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return getattr(value, "__qualname__", type(value).__qualname__)
