"""Gradescope's `results.json`.

The specification has no way to say "no score": it requires a total, or tests to add up. So a
result without a score has neither, and nothing in it can be added up to a zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from labproof.autograde.gradescope.running.outcome import Outcome
from labproof.autograde.gradescope.running.protection import Protection
from labproof.course.brief import Part
from labproof.settings import HomeworkRules, Shown

FORMAT = 1

Results = dict[str, Any]

_NO_SCORE = (
    "This submission has no score, whatever number stands beside it. It is kept, and your "
    "instructor can see why."
)
_BY_HAND = "An instructor marks this by hand. It is not part of the autograder's score."


@dataclass(frozen=True)
class Disclosure:
    """How much a student sees before the due date."""

    shown: Shown
    reason: str = ""  # if it is less than usual

    @classmethod
    def of(cls, rules: HomeworkRules, attempt: int) -> Self:
        """An attempt past the limit is scored too, since Gradescope counts the last one."""
        if rules.attempts_per_day is None or attempt <= rules.attempts_per_day:
            return cls(rules.before_due)
        return cls(
            "receipt",
            f"This is attempt {attempt} today, and a result is shown for {rules.attempts_per_day} "
            "a day. It counts as your submission all the same.",
        )


def results_of(outcome: Outcome, disclosure: Disclosure) -> Results:
    if not outcome.has_result:
        return without_a_score(outcome.notes)
    if outcome.waiting:
        return without_a_score(_about_what_waits(outcome, disclosure))

    tests = [_scored_test(part) for part in outcome.automatic]
    tests += [{"name": part.title, "output": _BY_HAND} for part in outcome.by_hand]
    if outcome.notes:
        tests.append({"name": "Notes", "output": "\n".join(outcome.notes)})
    visibility = "visible" if disclosure.shown == "parts" else "after_due_date"
    return {
        **_with_output(_summary(outcome, disclosure)),
        "score": outcome.points,
        "tests": [{**test, "visibility": visibility} for test in tests],
    }


def without_a_score(reasons: Sequence[str]) -> Results:
    return _with_output([_NO_SCORE, *reasons])


def with_protection(results: Results, protection: Protection) -> Results:
    """Record for staff what student code could reach."""
    extra_data = {**results["extra_data"], "protection": protection.description}
    results = {**results, "extra_data": extra_data}
    # Only then as a test too, since a hidden test may hide the total from students.
    if not protection.guards_the_judge and "tests" in results:
        warning = {"name": "For staff", "status": "failed", "output": protection.description}
        results["tests"] = [*results["tests"], {**warning, "visibility": "hidden"}]
    return results


def score_line(part: Part) -> str:
    score = "no score" if part.score is None else f"{part.score:g}"
    return f"{part.title}: {score} of {part.max_score:g}"


def _with_output(lines: Sequence[str]) -> Results:
    return {
        "output": "\n".join(line for line in lines if line),
        # Gradescope would read the output as HTML.
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"format": FORMAT},
    }


def _scored_test(part: Part) -> Results:
    return {
        "name": part.title,
        "score": part.score,
        "max_score": part.max_score,
        "output": "\n".join(part.reasons),
    }


def _summary(outcome: Outcome, disclosure: Disclosure) -> list[str]:
    if disclosure.shown == "receipt":
        return ["Your work has arrived. Its result is shown after the due date.", disclosure.reason]
    # In words, since Gradescope shows no total while a test is hidden.
    lines = [f"The autograder gives {outcome.points:g} of {outcome.max_points:g} points."]
    if outcome.by_hand:
        by_hand = sum(part.max_score for part in outcome.by_hand)
        lines.append(f"Another {by_hand:g} are marked by hand.")
    if disclosure.shown == "score":
        lines.append("The parts are shown after the due date.")
    return lines


def _about_what_waits(outcome: Outcome, disclosure: Disclosure) -> list[str]:
    lines = ["A part of it must be marked by an instructor.", disclosure.reason]
    if disclosure.shown != "receipt":
        lines.append(f"The other parts have {outcome.points:g} points.")
    if disclosure.shown == "parts":
        for part in outcome.automatic:
            lines += [score_line(part), *(f"    {reason}" for reason in part.reasons)]
        lines += outcome.notes
    return lines
