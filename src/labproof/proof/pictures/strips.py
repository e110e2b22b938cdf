"""Where the text is in a picture: from the boxes of words to rows and lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

# As shares of a word's height.
_MAX_OFFSET_IN_A_ROW = 0.45
_MAX_GAP_IN_A_STRIP = 2.4
# As a share of the usual distance between lines.
_MAX_OFFSET_IN_A_LINE = 0.6


@dataclass(frozen=True)
class Strip:
    """A stretch of one line of text, in pixels from the picture's top left."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        """The level that is halfway between its top and its bottom."""
        return (self.top + self.bottom) / 2


Row = list[Strip]  # those at one level, from the left


def group_in_rows(words: Iterable[Strip]) -> list[Row]:
    """Return the rows that the words form, from the top."""
    rows: list[Row] = []
    for word in sorted(words, key=lambda word: word.middle):
        if rows and _is_level_with(word, first_in_row=rows[-1][0]):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [_join_close_words(row) for row in rows]


def whole_lines(rows: Sequence[Row]) -> list[Strip]:
    """Return one strip for each line of evenly spaced text.

    The detector can take the top of a line for a row of its own, so close rows are joined.
    """
    strips = [_spanning(row) for row in rows]
    distances = [below.middle - above.middle for above, below in pairwise(strips)]
    usual_distance = np.quantile(distances, 0.7) if distances else 0
    lines: list[Strip] = []
    for strip in strips:
        if lines and strip.middle - lines[-1].middle < _MAX_OFFSET_IN_A_LINE * usual_distance:
            lines[-1] = _spanning([lines[-1], strip])
        else:
            lines.append(strip)
    return lines


def _is_level_with(word: Strip, first_in_row: Strip) -> bool:
    height = min(word.height, first_in_row.height)
    return word.middle - first_in_row.middle < _MAX_OFFSET_IN_A_ROW * height


def _join_close_words(row: Row) -> Row:
    """Join words that stand close, so that no character is cut in two or read twice."""
    groups: list[list[Strip]] = []
    for word in sorted(row, key=lambda word: word.left):
        if groups and word.left - _spanning(groups[-1]).right < _MAX_GAP_IN_A_STRIP * word.height:
            groups[-1].append(word)
        else:
            groups.append([word])
    return [_spanning(group) for group in groups]


def _spanning(pieces: Sequence[Strip]) -> Strip:
    """Return one strip across all the pieces."""
    # The widest piece is the best guide to where the line's top and bottom are.
    widest = max(pieces, key=lambda piece: piece.width)
    return Strip(
        left=min(piece.left for piece in pieces),
        top=widest.top,
        right=max(piece.right for piece in pieces),
        bottom=widest.bottom,
    )
