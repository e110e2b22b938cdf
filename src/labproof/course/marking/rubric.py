"""A rubric's items, the mark that is made of them, and the comment that a student reads."""

import math
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from labproof.course.grades.scores import rounded
from labproof.errors import LabproofError

MAX_ITEMS = 100
MAX_ITEM_CHARACTERS = 2000
MAX_COMMENT_CHARACTERS = 10_000
# Code and formulas are shown as they are, so only a tag outside them needs a backslash.
_CODE_FORMULA_OR_TAG = re.compile(r"`[^`\n]+`|\$[^$\n]+\$|(?P<tag>(?<!\\)<(?=[A-Za-z/!?]))")


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    points: float  # may be negative

    @classmethod
    def new(cls, text: str, points: float) -> Self:
        return cls(secrets.token_hex(6), text, points)


@dataclass(frozen=True)
class Rubric:
    items: tuple[Item, ...] = ()
    notes: str = ""  # the rest of the mark scheme, which only markers see


@dataclass(frozen=True)
class Mark:
    items: tuple[str, ...] = ()  # ids; one that the rubric no longer has counts for nothing
    points: float | None = None  # typed, in place of the items' sum
    comment: str = ""

    def applied(self, items: Sequence[Item]) -> list[Item]:
        return [item for item in items if item.id in self.items]

    def worth(self, items: Sequence[Item], max_score: float) -> float:
        if self.points is not None:
            return self.points
        total = sum(item.points for item in self.applied(items))
        return rounded(min(max(total, 0.0), max_score))

    def listed(self, items: Sequence[Item]) -> str:
        """Return the applied items as a list in Markdown."""
        return "\n".join(
            f"- ({item.points:+g}) {_without_tags(' '.join(item.text.split()))}"
            for item in self.applied(items)
        )

    def for_the_student(self, items: Sequence[Item]) -> str:
        return f"{self.listed(items)}\n\n{_without_tags(self.comment)}".strip()


def check_mark(mark: Mark, max_score: float) -> None:
    if mark.points is not None and not 0 <= mark.points <= max_score:
        raise LabproofError(
            f"Give from 0 to {max_score:g} points. A bonus goes under extra credit in Formgrader."
        )
    if len(mark.comment) > MAX_COMMENT_CHARACTERS:
        raise LabproofError(f"Shorten the comment to {MAX_COMMENT_CHARACTERS:,} characters.")
    _check_text(mark.comment)
    if len(mark.items) > MAX_ITEMS:
        raise LabproofError(f"A mark has at most {MAX_ITEMS} items.")


def check_items(items: Sequence[Item], max_score: float, unchecked: Sequence[Item]) -> None:
    """An item in `unchecked` is there already, and must not hold up a change to another."""
    if len(items) > MAX_ITEMS:
        raise LabproofError(f"A rubric has at most {MAX_ITEMS} items. Delete one first.")
    if len({item.id for item in items}) < len(items):
        raise LabproofError("The rubric has one item twice. Reload the page.")
    for item in set(items) - set(unchecked):
        if not 0 < len(item.text.strip()) <= MAX_ITEM_CHARACTERS:
            raise LabproofError(f"Give the item a text of 1 to {MAX_ITEM_CHARACTERS:,} characters.")
        _check_text(item.text)
        if not math.isfinite(item.points) or abs(item.points) > max_score:
            raise LabproofError(
                f"The question is worth {max_score:g}, so give each item from {-max_score:g} to "
                f"{max_score:g} points."
            )


def _check_text(text: str) -> None:
    if re.search("[\0\ud800-\udfff]", text):
        raise LabproofError("The text holds a character that cannot be stored. Type it again.")


def _without_tags(text: str) -> str:
    """Feedback renders a comment as Markdown, in which HTML would be HTML."""
    return _CODE_FORMULA_OR_TAG.sub(lambda found: "\\<" if found["tag"] else found[0], text)
