"""Hiding who wrote something, as far as the class list can tell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from labproof.course.roster import Student

# It means nothing to Markdown, and can stand in a link.
HIDDEN = "‹name›"

# Anything shorter is more often a variable or a number, which the marker must be able to read.
_SHORTEST_NAME = 3
_SHORTEST_NUMBER = 5
# These hold an id for sure, however short: a proof block's field, and a home folder.
_SURE_PLACES = re.compile(r"""(?<=student ")[^"\n]+|(?<=/home/)[\w.@-]+|(?<=/Users/)[\w.@-]+""")


@dataclass(frozen=True)
class Names:
    """The words that give some students away."""

    ids: frozenset[str] = frozenset()  # with addresses and whole names: in any case
    parts: frozenset[str] = frozenset()  # only as written, since Max and Will are also words

    @classmethod
    def of(cls, students: Iterable[Student]) -> "Names":
        ids: set[str] = set()
        parts: set[str] = set()
        for student in students:
            ids.update(filter(None, [student.id, student.email]))
            own_parts = f"{student.first_name or ''} {student.last_name or ''}".split()
            parts.update(own_parts)
            if len(own_parts) > 1:
                ids.update(gap.join(own_parts) for gap in (" ", "_", "-", ".", ""))
        return cls(frozenset(filter(_is_telling, ids)), frozenset(filter(_is_telling, parts)))

    def hide(self, text: str) -> str:
        text = _SURE_PLACES.sub(HIDDEN, text)
        return self._pattern.sub(HIDDEN, text) if self.ids or self.parts else text

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        choices = [f"(?i:{re.escape(each)})" for each in sorted(self.ids, key=len, reverse=True)]
        choices += [re.escape(each) for each in sorted(self.parts, key=len, reverse=True)]
        # With no letter or digit on either side: `ab12` is in `ab12_run.log`, and not in `ab123`.
        # In a link, %20 is a space.
        return re.compile(rf"(?:(?<![^\W_])|(?<=%20))(?:{'|'.join(choices)})(?![^\W_])")


def _is_telling(word: str) -> bool:
    return len(word) >= (_SHORTEST_NUMBER if word.isdigit() else _SHORTEST_NAME)
