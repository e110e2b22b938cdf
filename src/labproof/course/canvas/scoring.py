"""Which score goes to Canvas, whose the grade there is, and whether a comment is there already."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from labproof.course.canvas.tables import Submission
from labproof.course.fingerprints import value_hash
from labproof.course.grades.grade import Grade

_DECIMALS = 2  # as many as Canvas keeps
_TOLERANCE = 0.006
_MARK_DIGITS = 8


@dataclass(frozen=True)
class Message:
    """A comment. Its last line marks it, so Canvas itself shows whether it has been posted."""

    kind: Literal["feedback", "result"]  # of `push` and `watch`, which do not replace each other's
    text: str
    files: Mapping[str, bytes] = field(default_factory=dict)  # by name

    def marked(self, row: Submission) -> str:
        return f"{self.text}\n\n[labproof {self.kind} {self._mark(row)}]"

    def is_posted(self, row: Submission) -> bool:
        """Whether it is the last comment of its kind. The student's own comments do not count."""
        marks = [
            mark
            for comment in sorted(row.submission_comments, key=lambda comment: comment.id)
            if comment.author_id != row.user_id
            for mark in re.findall(rf"\[labproof {self.kind} (\w+)\]", comment.comment)
        ]
        return marks[-1:] == [self._mark(row)]

    def _mark(self, row: Submission) -> str:
        files = {name: hashlib.sha256(content).hexdigest() for name, content in self.files.items()}
        return value_hash([row.attempt, self.text, files])[:_MARK_DIGITS]


def canvas_judges_lateness(row: Submission, has_late_policy: bool) -> bool:
    """Its policy does not touch work that was handed in elsewhere, unless that is marked late."""
    return has_late_policy and (row.submitted_at is not None or row.late)


def score_for(grade: Grade, before_penalty: bool) -> float | None:
    if grade.score is None:
        return None
    return round(grade.score + (grade.late_penalty if before_penalty else 0.0), _DECIMALS)


def is_same(first: float | None, second: float | None) -> bool:
    if first is None or second is None:
        return first is second
    return abs(first - second) < _TOLERANCE


def needs_score(row: Submission, score: float) -> bool:
    """A new attempt needs its score again, or Canvas goes on listing it as ungraded."""
    return not is_same(row.entered_score, score) or not row.grade_matches_current_submission


def change_in_canvas(row: Submission, ours: Collection[float | None]) -> str:
    """Say what someone did to this grade, or return "" if it is one of `ours` or nobody's."""
    if any(is_same(row.entered_score, score) for score in ours):
        return ""
    if row.grader_id is None:
        return ""  # it was never graded, or has the score of the policy for missing work
    if row.entered_score is None:
        return "cleared"
    return f"set to {row.entered_score:g}"
