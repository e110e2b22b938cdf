"""What sealed tests add to the time of `nbgrader autograde`."""

import tempfile
from pathlib import Path

from benchmarks.grading.graders import ISOLATED, SEALED_AND_ISOLATED
from benchmarks.grading.tables import print_head, print_row
from benchmarks.grading.timing import timed
from benchmarks.grading.work import WORK


def run(size):
    print_head("work", "unsealed, s", "sealed, s", "sealing adds")
    for name in ("minilm", "trivial"):
        unsealed, sealed = [], []
        # In this order, a machine that grows slower or faster favours neither.
        for runs in (unsealed, sealed, sealed, unsealed):
            runs.append(_seconds_to_grade(WORK[name], size, is_sealed=runs is sealed))
        listed = (" and ".join(f"{each:.1f}" for each in runs) for runs in (unsealed, sealed))
        print_row(f"{size} {name}", *listed, f"{sum(sealed) / sum(unsealed) - 1:.0%}")


def _seconds_to_grade(work, size, is_sealed):
    with tempfile.TemporaryDirectory() as name:
        config = SEALED_AND_ISOLATED if is_sealed else ISOLATED
        course = work.course(Path(name, "course"), size, config=config)
        graded = timed(course.root, "nbgrader", "autograde", "ps")
        assert ("Sealed 2 of the 2 tests" in graded.log) == is_sealed, graded.log
        work.checked_scores(course, size)
        return graded.seconds
