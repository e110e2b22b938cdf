"""One version of a homework, with its trial passed and its kernels ready."""

import copy
import itertools
import logging
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory

from labproof.autograde.grading.course_hooks import run_pre_convert_hook
from labproof.autograde.grading.homework import Homework, load_templates, read_settings_files
from labproof.autograde.grading.preprocessors import Preprocessors
from labproof.autograde.grading.runner import Runner
from labproof.autograde.grading.trial import ready_runners
from labproof.autograde.watch.job import Job
from labproof.course.gradebook import AssignmentGradebook, open_gradebook
from labproof.course.grades.snapshot import Snapshot
from labproof.course.secret import ensure_secret

# A trial can set variables of this whole process, and two at once would slow each other.
_ONE_TRIAL = threading.Lock()


def version_of(snapshot: Snapshot) -> object:
    """Return what changes when the homework, its handout or the course's settings are edited."""
    layout, name = snapshot.layout, snapshot.rows.name
    handouts = sorted(layout.folder("release", ".", name).glob("*.ipynb"))
    return (
        snapshot.inputs.shared,
        [path.stat().st_mtime_ns for path in handouts],
        read_settings_files(layout, name),  # an edit of these may put no result out of date
    )


class WarmGrader:
    """Make it with the course's lock held. `warm_up` then gets it ready in the background."""

    def __init__(self, snapshot: Snapshot, log: logging.Logger) -> None:
        layout, name = snapshot.layout, snapshot.rows.name
        config = copy.deepcopy(layout.config)
        coursedir = CourseDirectory(config=config, root=str(layout.root), assignment_id=name)
        self.converter = Autograde(coursedir=coursedir, config=config, log=log)
        exporter = NotebookExporter(parent=self.converter, config=config)
        with open_gradebook(layout) as book:
            templates = load_templates(AssignmentGradebook(book, name).assignment, layout)
        preprocessors = Preprocessors.of(self.converter, exporter)
        self._homework = Homework.of(snapshot.submissions, templates, self.converter, preprocessors)
        if self._homework.options.sealed:
            ensure_secret(layout)
        self.version = version_of(snapshot)
        self.error: Exception | None = None  # that ended the trial
        self._runners: Mapping[str, Runner] | None = None
        self._thread: threading.Thread | None = None
        self._resources = ExitStack()
        self._is_closed = False
        self._job_numbers = itertools.count()

    @property
    def is_ready(self) -> bool:
        return self._runners is not None

    @property
    def is_warming_up(self) -> bool:
        return self._thread is not None and not self.is_ready and self.error is None

    @property
    def has_lost_its_kernels(self) -> bool:
        return any(not runner.pool.is_alive for runner in (self._runners or {}).values())

    def homework_as_of(self, snapshot: Snapshot) -> Homework:
        return replace(self._homework, submissions=snapshot.submissions, course=snapshot.course)

    def warm_up(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._get_ready, daemon=True)
            self._thread.start()

    def job_for(self, snapshot: Snapshot, student: str) -> Job:
        assert self._runners is not None
        homework = self.homework_as_of(snapshot)
        run_pre_convert_hook(self.converter, homework, student)
        made_from = snapshot.inputs.made_from(snapshot.submissions, student)
        folder = self._folder / str(next(self._job_numbers))
        return Job(homework, self._runners, student, made_from, folder)

    def close(self) -> None:
        """End its kernels. A trial that is under way does that when it is over."""
        self._is_closed = True
        if not self.is_warming_up:
            self._resources.close()

    def _get_ready(self) -> None:
        try:
            with _ONE_TRIAL:
                if not self._is_closed:
                    self._runners = self._ready_runners()
        except Exception as error:  # the watcher reports it, and goes on with the others
            self.error = error
        if self._is_closed or self.error:
            self._resources.close()

    def _ready_runners(self) -> Mapping[str, Runner]:
        scratch = TemporaryDirectory(prefix="labproof-", ignore_cleanup_errors=True)
        self._folder = Path(self._resources.enter_context(scratch)).resolve()
        return self._resources.enter_context(ready_runners(self._homework, self._folder))
