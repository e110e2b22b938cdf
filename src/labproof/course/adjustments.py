"""Answering a regrade request: one student's score for one cell."""

import math
import re

from labproof.course.decisions import FEEDBACK_IS_BEHIND
from labproof.course.grades.grade import grade_of
from labproof.course.grades.scores import points_text, scores_of
from labproof.course.history.entries import Cause
from labproof.course.layout import Layout
from labproof.course.marking import Marking
from labproof.course.naming import find_question, find_student
from labproof.errors import LabproofError

_POINTS = re.compile(r"\d{1,9}(\.\d*|,\d\d?)?|\.\d+", re.ASCII)


def read_points(typed: str) -> float | None:
    """Return the score that a person typed, or None for `none`."""
    text = typed.strip()
    if text.lower() == "none":
        return None
    if text.startswith(("+", "-")):
        raise LabproofError(
            f"POINTS is {typed!r}. Give the cell's new score, with no sign, and not the difference."
        )
    if not _POINTS.fullmatch(text):
        raise LabproofError(
            f"POINTS is {typed!r}. Give the cell's new score, such as 2.5, or `none` to take a "
            "mark off."
        )
    return float(text.replace(",", "."))


def adjust(
    layout: Layout, assignment: str, typed_id: str, cell: str, points: float | None, cause: Cause
) -> str:
    """Set one student's score for one cell, or take its mark off. Return what to say."""
    with Marking(layout, assignment, wait_seconds=math.inf) as marking:
        before = marking.snapshot
        student = find_student(typed_id, before.known_students)
        question = find_question(before.rows, cell)
        marking.adjust(question, student, points, cause)
        after = marking.snapshot

    old = scores_of(before, student)[question.notebook].cells[question.cell]
    new = scores_of(after, student)[question.notebook].cells[question.cell]
    whose = ", ".join(after.submissions.members_of(student))
    extra = f", with {new.extra_credit:g} of extra credit" if new.extra_credit else ""
    grade = grade_of(after, student)
    if grade.score is None:
        total = f"{assignment} has no score yet: its status is {grade.status}."
    else:
        late = f", after a late penalty of {grade.late_penalty:g}" if grade.late_penalty else ""
        total = f"{assignment} is now {grade.score:g} of {after.max_score:g}{late}."
    if not after.needs_a_grade(student):
        total = f"They are dropped or excused, so {assignment} still gives them no score."
    return (
        f"{whose}, {question.cell}: {points_text(old.score)} -> {points_text(new.score)} of "
        f"{new.max_score:g}{extra}. {total}\n{FEEDBACK_IS_BEHIND}"
    )
