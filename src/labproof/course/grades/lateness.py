"""What being late costs."""

import sys
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Protocol

from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.settings import Course

_PLUGIN_SECTIONS = ("AssignLatePenalties", "LateSubmissionPlugin")


class LatePenalties(Protocol):
    """One of nbgrader's late plugins, or the course file's policy."""

    def late_submission_penalty(
        self, student: str, score: float, seconds_late: float, /
    ) -> float | None: ...


@dataclass(frozen=True)
class Lateness:
    """One assignment's due date and late policy. The course file's rule over nbgrader's."""

    layout: Layout
    course: Course
    assignment: str
    due_in_gradebook: datetime | None

    @property
    def due(self) -> datetime | None:
        return (self.course.homework or {}).get(self.assignment) or self.due_in_gradebook

    @property
    def has_policy(self) -> bool:
        has_plugin = any(self.layout.config.get(section) for section in _PLUGIN_SECTIONS)
        return bool(self.course.late) or has_plugin

    def seconds_late(self, handed_in: datetime | None, extension: timedelta | None) -> float | None:
        """Return 0 for work that was on time, and None if there is no time to compare."""
        if not (handed_in and self.due):
            return None
        return max((handed_in - self.due - (extension or timedelta())).total_seconds(), 0.0)

    def penalty(
        self, student: str, score: float, seconds_late: float | None, given: float | None = None
    ) -> float | None:
        """Return the points to take off one notebook's score, or None, as nbgrader stores it.

        `given` is a penalty from elsewhere than the course's files: see `Result.given_penalty`.
        """
        if given is not None and not self.course.late and seconds_late != 0:
            return min(given, score)
        if not seconds_late or not self.has_policy:
            return None
        return penalty_by(self.course.late or self._plugin, student, score, seconds_late)

    @cached_property
    def _plugin(self) -> LatePenalties:
        from nbgrader.preprocessors import AssignLatePenalties
        from traitlets import TraitError

        # nbgrader finds a course's own plugin in the course's folder.
        if str(self.layout.root) not in sys.path:
            sys.path.append(str(self.layout.root))
        try:
            step = AssignLatePenalties(config=self.layout.config)
            step.init_plugin()
        except TraitError as error:
            raise LabproofError(f"Correct the late plugin in nbgrader_config.py: {error}") from None
        plugin: LatePenalties = step.plugin_inst
        return plugin


def penalty_by(
    policy: LatePenalties, student: str, score: float, seconds_late: float
) -> float | None:
    """Ask the policy, and keep its answer between nothing and the whole score."""
    penalty = policy.late_submission_penalty(student, score, seconds_late)
    return None if penalty is None else min(max(float(penalty), 0.0), score)
