"""What a student sees under an exercise: the result in words, a picture, and hints."""

import html
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from labproof.lesson.exercises.checking import Checked, Outcome, attempt
from labproof.lesson.exercises.exercise import Exercise
from labproof.lesson.figures import png, show_png

# In the metadata of the result's output, from which the start page counts what is solved.
RESULT_KEY = "labproof_exercise"
RESULT_FORMAT = 1

_MOST_PRINTED_LINES = 30
_LONGEST_PRINTED_LINE = 200
_SOLVED_COLOUR = "#2e9e4f"
_BLANK_COLOUR = "#8a8a8a"
_FAILED_COLOUR = "#d9534f"


@dataclass(frozen=True)
class Report:
    heading: str
    details: str
    colour: str
    picture: bytes = b""


def report_on(exercise: Exercise[Any, Any], checked: Checked) -> Report:
    """Put a check's result into words, and draw it if there is anything to draw."""
    name = exercise.name
    found = checked.attempt
    if found.outcome is Outcome.BLANK:
        target = attempt(exercise, exercise.solution, exercise.example)
        details = (
            "Write your code in place of `raise NotImplementedError`, and run this cell again. "
            "Until then the lab goes on with the kit's version.\n"
            f"This is the picture to aim for, drawn from the kit's version, for {target.case}."
        )
        picture = png(exercise.draw(target.case, target.result))
        return Report(f"{name} is not written yet.", details, _BLANK_COLOUR, picture)

    printed = _printed_part(found.printed)
    if checked.is_solved:
        heading = f"{name} is solved: it passes all {checked.cases_passed} cases."
        details = f"{printed}The picture is drawn from your function, for {found.case}."
        picture = png(exercise.draw(found.case, found.result))
        return Report(heading, details, _SOLVED_COLOUR, picture)

    picture = _picture_of_a_mistake(exercise, checked)
    caption = (
        "The picture is drawn from your function, for that case."
        if picture
        else "There is no picture, because your function gave nothing that can be drawn."
    )
    details = f"The smallest failing case found: {found.case}.\n{found.fault}\n{printed}{caption}"
    return Report(f"{name} is not right yet.", details, _FAILED_COLOUR, picture)


def show_report(exercise: Exercise[Any, Any], checked: Checked) -> None:
    """Display the report, and below it the hints if the exercise is not solved."""
    from IPython.display import HTML, display

    report = report_on(exercise, checked)
    style = f"border-left: 5px solid {report.colour}; padding: 4px 10px; white-space: pre-wrap"
    # JupyterLab would read text between two dollar signs as a formula.
    box = (
        f"<div class='tex2jax_ignore mathjax_ignore' style='{style}'>"
        f"<b>{html.escape(report.heading)}</b>\n{_as_html(report.details)}</div>"
    )
    result = {"format": RESULT_FORMAT, "name": exercise.name, "solved": checked.is_solved}
    display(
        {"text/plain": f"{report.heading}\n{report.details}", "text/html": box},
        metadata={RESULT_KEY: result},
        raw=True,
    )
    if report.picture:
        show_png(report.picture, f"The picture of exercise {exercise.name}")
    if exercise.hints and not checked.is_solved:
        display(HTML(_nested_hints(exercise.hints)))


def _picture_of_a_mistake(exercise: Exercise[Any, Any], checked: Checked) -> bytes:
    if checked.attempt.outcome is not Outcome.WRONG:
        return b""
    try:
        with warnings.catch_warnings(action="ignore"):  # such as of a zero on a log axis
            return png(exercise.draw(checked.attempt.case, checked.attempt.result))
    except Exception:  # a wrong result can be anything, and the words about it must still show
        return b""


def _printed_part(printed: str) -> str:
    lines = printed.splitlines()
    if not lines:
        return ""
    shown = [f"  {line[:_LONGEST_PRINTED_LINE]}" for line in lines[:_MOST_PRINTED_LINES]]
    if len(lines) > len(shown):
        shown.append(f"  ... and {len(lines) - len(shown):,} more lines")
    return "\n".join(["On that case your function printed:", *shown, ""])


def _nested_hints(hints: Sequence[str]) -> str:
    """Each hint holds the next, so they open one at a time, even with no kernel running."""
    nested = ""
    for number, hint in reversed(list(enumerate(hints, 1))):
        summary = f"<summary style='cursor: pointer'>Hint {number} of {len(hints)}</summary>"
        words = f"<p style='margin: 4px 1em'>{_as_html(hint)}</p>"
        nested = f"<details>{summary}{words}{nested}</details>"
    return nested


def _as_html(text: str) -> str:
    """Escape a text, and set what stands between backticks as code."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text))
