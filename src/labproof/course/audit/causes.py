"""Why two tallies differ, worked out from the facts in them."""

from dataclasses import dataclass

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
    if not after.notebooks:
        reason = "The result was removed, or the student's group changed."
        return Explanation("changed", GRADEBOOK, reason)
    if grading := _about_grading(before, after, zone):
        return Explanation("graded", GRADER, grading)

    old = dict(before.cells())
    changed = [(key.cell, old[key], new) for key, new in after.cells() if new != old.get(key, new)]
    if marked := [name for name, was, now in changed if was.by_hand != now.by_hand]:
        reason = f"The mark on {', '.join(marked)} was changed outside labproof."
        return Explanation("marked", FORMGRADER, reason)
    if any(was.verdict != now.verdict for _, was, now in changed):
        reason = "Another student's work began or ceased to show the same run as this proof."
        return Explanation("graded", GRADER, reason)
    if any(not now.verdict for _, _, now in changed):
        return Explanation("graded", GRADER, "Graded again, with the same work and tests.")

    sentences = []
    if changed:
        sentences.append("The points for a verdict, under [credit], changed.")
    if before.late_penalty != after.late_penalty:
        sentences += _about_lateness(before, after, zone, only_change=not changed)
    return Explanation("changed", COURSE_FILE, " ".join(sentences) or "The questions changed.")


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


def _about_lateness(before: Tally, after: Tally, zone: str, only_change: bool) -> list[str]:
    if before.due != after.due:
        due = local_time_text(after.due, zone) if after.due else "none"
        return [f"The student's due date is now {due}."]
    return ["The late policy changed."] if only_change else []
