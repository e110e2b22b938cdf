"""Grading one submission, in a thread of its own. Nothing is saved here."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.runner import Runner
from labproof.autograde.grading.submission.execute import execute
from labproof.autograde.grading.submission.failures import attempt
from labproof.autograde.grading.submission.prepare import prepare
from labproof.autograde.grading.submission.score import score
from labproof.autograde.grading.submission.values import Failed, Scored
from labproof.course.records import MadeFrom

# A job is slow once it has taken this long, or so many times as long as the source notebook.
LEAST_PATIENCE = 5.0
_TIMES_THE_SOURCE = 3


@dataclass(eq=False)
class Job:
    homework: Homework
    runners: Mapping[str, Runner]
    student: str
    made_from: MadeFrom  # from before any file is copied, so that a later change shows
    folder: Path
    outcome: Scored | Failed | None = None
    _runs: int = 0

    @property
    def patience(self) -> float:
        """The seconds after which it counts as slow."""
        source = sum(runner.trial_seconds for runner in self.runners.values())
        return max(LEAST_PATIENCE, _TIMES_THE_SOURCE * source)

    @property
    def has_a_result(self) -> bool:
        """Whether its last run got to its end."""
        return isinstance(self.outcome, Scored)

    def run(self) -> None:
        """Do the work from its start, and raise nothing."""
        self._runs += 1
        self.outcome = attempt(self.homework, self.student, self._scored)
        if not self.has_a_result:
            self.clear_up()

    def interrupt(self) -> None:
        """Ask `run` to end early. Another thread calls this until it has."""
        for runner in self.runners.values():
            runner.pool.interrupt(self._stage)

    def clear_up(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def _stage(self) -> Path:
        """Each run has its own, since one that was interrupted may still be writing."""
        return self.folder / str(self._runs)

    def _scored(self) -> Scored:
        self.folder.mkdir(exist_ok=True)
        prepared = prepare(self.homework, self.student, self._stage)
        return score(self.homework, execute(self.homework, prepared, self.runners))
