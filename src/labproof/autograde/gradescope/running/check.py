"""Grading the solution as the image is built, so that no student is the first to meet a fault.

It also puts each model that the homework loads in the image's cache.
"""

from datetime import UTC, datetime
from pathlib import Path

from labproof.autograde.gradescope.manifest import Manifest
from labproof.autograde.gradescope.running.grader import autograde, course_copy, hand_in
from labproof.autograde.gradescope.running.outcome import Outcome
from labproof.autograde.gradescope.running.protection import best_protection, close_to_others
from labproof.autograde.gradescope.running.results import score_line
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.errors import LabproofError

_STUDENT = "instructor"


def check_solution(root: Path) -> None:
    """Raise unless the source notebooks get each test's full points. They hold no proof."""
    close_to_others(root)
    name = Manifest.read(root / "source").assignment
    with course_copy(root / "source") as layout:
        protection = best_protection(layout)
        folder = layout.folder("submitted", _STUDENT, name)
        hand_in(layout.source(name), folder, datetime.now(UTC))
        autograde(layout, name, protection)
        outcome = Outcome.read(layout, name, _STUDENT)

    print(protection.description)
    tests = [part for part in outcome.automatic if not part.name.startswith(PROOF_PREFIX)]
    short = [score_line(test) for test in tests if test.score != test.max_score]
    if short or not outcome.has_result:
        lines = [
            f"The solution of {name} does not get full marks here, so no student would.",
            *short,
            *outcome.for_staff,
            "Name each package that it needs in the course's requirements.txt, put each file that "
            "it reads beside the source notebook, and make the zip again.",
        ]
        raise LabproofError("\n".join(lines))
    print(f"The solution passes all {len(tests)} tests of {name}.")
