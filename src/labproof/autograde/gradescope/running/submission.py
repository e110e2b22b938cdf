"""From Gradescope's `submission/` to its `results/results.json`."""

import json
import time
from datetime import timedelta
from pathlib import Path

from labproof.autograde.gradescope.manifest import Manifest
from labproof.autograde.gradescope.running.grader import CutShort, autograde, course_copy, hand_in
from labproof.autograde.gradescope.running.metadata import Metadata
from labproof.autograde.gradescope.running.outcome import Outcome
from labproof.autograde.gradescope.running.owner import UnknownOwner, owner_of
from labproof.autograde.gradescope.running.protection import best_protection, close_to_others
from labproof.autograde.gradescope.running.results import (
    Disclosure,
    results_of,
    score_line,
    with_protection,
)
from labproof.course.groups import Groups
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.settings import find_course

# Of Gradescope's time limit. The rest is for starting, and for writing the results.
_SHARE_FOR_GRADING = 0.9


def grade_submission(root: Path) -> None:
    """Write the results, and raise if they have no score.

    `run_autograder` has already put results without a score in their place, in case this crashes.
    """
    started = time.monotonic()
    close_to_others(root)
    manifest = Manifest.read(root / "source")
    metadata = Metadata.read(root)
    name = manifest.assignment
    deadline = started + _SHARE_FOR_GRADING * manifest.minutes * 60

    with course_copy(root / "source") as layout:
        course = find_course(layout.root)
        protection = best_protection(layout)
        try:
            student = owner_of(metadata.users, manifest, Groups.read(layout, name))
            print(f"Grading {name} for the id {student}.")
            folder = layout.folder("submitted", student, name)
            hand_in(root / "submission", folder, metadata.created_at)
            autograde(layout, name, protection, deadline)
            outcome = Outcome.read(layout, name, student)
        except (UnknownOwner, CutShort) as problem:
            outcome = Outcome(notes=[str(problem)], for_staff=[str(problem)])

    attempt = metadata.attempt_of_the_day(course.timezone)
    results = results_of(outcome, Disclosure.of(course.rules_of(name), attempt))
    text = json.dumps(with_protection(results, protection), indent=2)
    write_atomically(root / "results" / "results.json", text)

    print(protection.description, *_for_staff(outcome, metadata), sep="\n")
    if not outcome.has_score:
        raise LabproofError(
            "NO SCORE. Mend the cause and rerun the autograder, or mark it by hand."
        )


def _for_staff(outcome: Outcome, metadata: Metadata) -> list[str]:
    lines = [*map(score_line, outcome.automatic), *outcome.for_staff]
    if outcome.waiting:
        lines.append(f"The parts that have a score add up to {outcome.points:g}.")
    if late := metadata.time_late:
        shown = timedelta(seconds=round(late.total_seconds()))
        lines.append(f"It came {shown} after the due date. No penalty was taken off.")
    return lines
