"""The feedback that a student has fetched, and the score in it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from labproof.course.grades.grade import NOT_FINAL

# The page's heading, as nbgrader's template writes it.
_TOTAL = re.compile(r"<h4>[^<]*\(Score: ([\d.]+) / ([\d.]+)\)</h4>")


@dataclass(frozen=True)
class Feedback:
    """One notebook's page."""

    page: Path
    score: float | None
    max_score: float | None
    is_final: bool

    @classmethod
    def read(cls, page: Path) -> Self:
        text = page.read_text(encoding="utf-8", errors="replace")
        total = _TOTAL.search(text)
        score, max_score = map(float, total.groups()) if total else (None, None)
        return cls(page, score, max_score, is_final=NOT_FINAL not in text)

    def __str__(self) -> str:
        if self.score is None:
            return "feedback"
        text = f"{self.score:g} of {self.max_score:g}"
        return text if self.is_final else f"{text} so far"


def fetched_feedback(homework_folder: Path) -> dict[str, list[Feedback]]:
    """Return the pages for each hand-in that has some, by its stamp."""
    found = {}
    for folder in homework_folder.glob("feedback/*/"):
        if pages := [Feedback.read(page) for page in sorted(folder.glob("*.html"))]:
            found[folder.name] = pages
    return found
