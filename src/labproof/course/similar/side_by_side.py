"""The two sides of a match, line by line, with what is alike marked."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from labproof.course.similar.comparison import Match, Work
from labproof.course.similar.fingerprints import fingerprinted
from labproof.course.similar.statements import statements_of
from labproof.course.similar.tokens import lines_of
from labproof.proof.masking import mask_code


class Mark(StrEnum):
    NONE = "none"
    COMMON = "common"  # both have it, and so has much of the class
    ALIKE = "alike"


@dataclass(frozen=True)
class Line:
    text: str
    mark: Mark


@dataclass(frozen=True)
class MarkedCell:
    name: str
    lines: list[Line]


@dataclass(frozen=True)
class Side:
    name: str
    cells: list[MarkedCell]


def sides_of(match: Match) -> list[Side]:
    in_both = {
        fingerprint: Mark.ALIKE if fingerprint in match.likeness.weights else Mark.COMMON
        for fingerprint in match.first.fingerprints & match.second.fingerprints
    }
    # Cells of one name come in the same order on both sides, however they were handed in.
    order = {cell.name: place for place, cell in enumerate(match.first.cells) if cell.name}
    sides = []
    for work in (match.first, match.second):
        cells = sorted(work.cells, key=lambda cell: order.get(cell.name, len(match.first.cells)))
        marked = [MarkedCell(cell.name, _lines(cell.source, work, in_both)) for cell in cells]
        sides.append(Side(work.name, marked))
    return sides


def _lines(source: str, work: Work, in_both: Mapping[int, Mark]) -> list[Line]:
    """Mark each statement of which the other side has more than half."""
    masked = mask_code(source)
    marks = {}
    for statement in fingerprinted(statements_of(masked)):
        own = statement.fingerprints & work.fingerprints
        shared = [in_both[fingerprint] for fingerprint in own if fingerprint in in_both]
        if len(shared) <= len(own) / 2:
            continue
        for line in statement.lines:
            if Mark.ALIKE in shared:
                marks[line] = Mark.ALIKE
            else:
                marks.setdefault(line, Mark.COMMON)
    return [Line(text, marks.get(line, Mark.NONE)) for line, text in enumerate(lines_of(masked))]
