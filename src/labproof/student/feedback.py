"""The feedback that a student has fetched, and the score in it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from labproof.course.feedback_address import REPLY_MARK
from labproof.course.grades.grade import NOT_FINAL

# The page's heading, as nbgrader's template writes it.
_TOTAL = re.compile(r"<h4>[^<]*\(Score: ([\d.]+) / ([\d.]+)\)</h4>")
_REPLY = re.compile(re.escape(REPLY_MARK) + r'([a-z ]+)"')


@dataclass(frozen=True)
class Feedback:
    """One notebook's page, or the short reply to a whole hand-in."""

    page: Path
    score: float | None
    max_score: float | None
    is_final: bool
    kind_of_reply: str

    @classmethod
    def read(cls, page: Path) -> Self:
        text = page.read_text(encoding="utf-8", errors="replace")
        total = _TOTAL.search(text)
        score, max_score = map(float, total.groups()) if total else (None, None)
        reply = _REPLY.match(text)
        return cls(page, score, max_score, NOT_FINAL not in text, reply[1] if reply else "")

    def __str__(self) -> str:
        if self.score is None:
            return self.kind_of_reply or "feedback"
        text = f"{self.score:g} of {self.max_score:g}"
        return text if self.is_final else f"{text} so far"


def fetched_feedback(homework_folder: Path) -> dict[str, list[Feedback]]:
    """Return the pages for each hand-in that has some, by its stamp."""
    found = {}
    for folder in homework_folder.glob("feedback/*/"):
        if pages := [Feedback.read(page) for page in sorted(folder.glob("*.html"))]:
            # A reply comes under each notebook's name, and full pages take its place.
            found[folder.name] = [each for each in pages if not each.kind_of_reply] or pages[:1]
    return found
