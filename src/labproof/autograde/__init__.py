"""Right, isolated and fast grading for any nbgrader course: see `configure`.

Each folder imports only those below it:

    plugin/      the classes that nbgrader calls
    watch/       grading each hand-in as it arrives
    gradescope/  grading one hand-in on that service
    grading/     a class's way from `submitted/` to the gradebook
    notebook/    reading, repairing and scoring one notebook
    kernels/     running one notebook
    judge/       the process that runs its sealed tests
    crossing/    how calls and values pass between the judge and the kernel
    sandbox/     what that notebook's code can reach
    witness/     runs inside the kernel, and reports on each test
"""

import atexit
import gc
from functools import cache

from traitlets.config import Application, Config

from labproof.system.garbage import skip_the_last_searches

__all__ = ["configure"]

_EXCHANGE_STEPS = {
    "collect": "labproof.course.exchange_accounts.CollectByAccount",
    "release_assignment": "labproof.course.exchange_release.ReleaseIfCurrent",
    "release_feedback": "labproof.course.exchange_feedback.ReleaseToGroups",
}


def configure(c: Config) -> None:
    """Call this in `nbgrader_config.py`. Settings go under `c.LabProof`."""
    if Application.initialized() and Application.instance().name.startswith("nbgrader"):
        _spare_the_garbage_collector()
    # By name, so that a program which only reads the config imports none of it.
    c.Autograde.exporter_class = "labproof.autograde.plugin.hook.GradeEverything"
    c.GenerateAssignment.exporter_class = "labproof.course.release_guard.GuardedHandout"
    # A rubric may then stand in a locked cell. A task cell would wait for a mark even when blank.
    c.ClearMarkScheme.enforce_metadata = False
    # A course may have named an exchange of another kind.
    for step, ours in _EXCHANGE_STEPS.items():
        c.ExchangeFactory.setdefault(step, ours)
    c.GenerateFeedback.exporter_class = "labproof.autograde.plugin.feedback_grades.GradedFeedback"


@cache
def _spare_the_garbage_collector() -> None:
    """Save a command a second or so of searching nbgrader's imports, as it runs and as it ends."""
    gc.freeze()
    atexit.register(skip_the_last_searches)
