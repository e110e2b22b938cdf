"""Why two tallies differ, worked out from the facts in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from labproof.course.audit.tally import Tally
from labproof.deadlines import local_time_text
from labproof.settings import COURSE_FILE

# These stand for the author where labproof only finds that something has changed.
GRADEBOOK = "gradebook"
GRADER = "nbgrader autograde"
FORMGRADER = "Formgrader"

_WHAT_A_REGRADE_FOLLOWED = {
    "tests": "the tests, points or solution",
    "data": "the homework's files",
    "settings": "the grading settings or the group",
}


@dataclass(frozen=True)
class Explanation:
    action: str
    place: str  # where the change was made
    reason: str


def explain(before: Tally, after: Tally, zone: str) -> Explanation:
    """Return every cause that the two show, under the action and the place of the first."""
    if not after.notebooks:
        reason = "The result was removed, or the student's group changed."
        return Explanation("changed", GRADEBOOK, reason)
    if grading := _about_grading(before, after, zone):
        causes = [Explanation("graded", GRADER, grading)]
    else:
        causes = list(_about_the_cells(before, after))
    if before.notebooks:
        causes += _about_lateness(before, after, zone, has_other_causes=bool(causes))
    if not causes:
        return Explanation("changed", GRADEBOOK, "The questions changed.")
    reasons = dict.fromkeys(cause.reason for cause in causes)
    return replace(causes[0], reason=" ".join(reasons))


def _about_the_cells(before: Tally, after: Tally) -> Iterator[Explanation]:
    """For two results that were made from the same work and tests."""
    old = dict(before.cells())
    for key, now in after.cells():
        was = old.get(key, now)
        if was.by_hand != now.by_hand:
            reason = f"The mark on {key.cell} was changed outside labproof."
            yield Explanation("marked", FORMGRADER, reason)
        elif was.verdict != now.verdict:
            reason = "Another student's work began or ceased to show the same run as this proof."
            yield Explanation("graded", GRADER, reason)
        elif was != now and now.verdict:
            reason = "The points for a verdict, under [credit], changed."
            yield Explanation("changed", COURSE_FILE, reason)
        elif was != now:
            yield Explanation("graded", GRADER, "Graded again, with the same work and tests.")


def _about_grading(before: Tally, after: Tally, zone: str) -> str:
    pairs = [
        (before.notebooks[name].made_from, notebook.made_from)
        for name, notebook in after.notebooks.items()
        if name in before.notebooks
    ]
    is_first = len(pairs) < len(after.notebooks)
    if is_first or any(then.work != now.work for then, now in pairs):
        whose = f" by the group of {', '.join(after.group)}" if after.group else ""
        when = f" on {local_time_text(after.handed_in, zone)}" if after.handed_in else ""
        return f"Graded the {'' if is_first else 'new '}work handed in{whose}{when}."
    changes = [
        words
        for part, words in _WHAT_A_REGRADE_FOLLOWED.items()
        if any(getattr(then, part) != getattr(now, part) for then, now in pairs)
    ]
    return f"Graded again after a change to {' and '.join(changes)}." if changes else ""


def _about_lateness(
    before: Tally, after: Tally, zone: str, has_other_causes: bool
) -> list[Explanation]:
    reasons = []
    if before.due != after.due:
        due = local_time_text(after.due, zone) if after.due else "none"
        reasons.append(f"The student's due date is now {due}.")
    # A late plugin's code is not in a tally, so it is what remains when all else is the same.
    is_the_policy = before.late_policy != after.late_policy or not (reasons or has_other_causes)
    if before.late_penalty != after.late_penalty and is_the_policy:
        reasons.append("The late policy changed.")
    return [Explanation("changed", COURSE_FILE, reason) for reason in reasons]
