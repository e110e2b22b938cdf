"""Finding the student or the question that an instructor has typed."""

import difflib
from collections import Counter
from collections.abc import Collection

from labproof.course.grades.rows import AssignmentRows
from labproof.course.history.rules import CellKey
from labproof.errors import LabproofError, unknown
from labproof.proof.identity import fold


def find_student(typed: str, known: Collection[str]) -> str:
    """Return the id as the course spells it."""
    if typed in known:
        return typed
    by_folded = {fold(student): student for student in sorted(known, reverse=True)}
    if fold(typed) in by_folded:
        return by_folded[fold(typed)]
    nearest = difflib.get_close_matches(fold(typed), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    raise LabproofError(
        f"The course has no student {typed!r}.{hint} Check the id, or add them to the roster."
    )


def question_titles(rows: AssignmentRows) -> dict[CellKey, str]:
    """Name each graded cell, with its notebook where another cell has the same name."""
    keys = [CellKey(name, cell) for name, each in rows.notebooks.items() for cell in each.graded]
    uses = Counter(key.cell for key in keys)
    return {key: f"{key.notebook}/{key.cell}" if uses[key.cell] > 1 else key.cell for key in keys}


def find_question(rows: AssignmentRows, typed: str) -> CellKey:
    titles = question_titles(rows)
    spellings = {key: (title, f"{key.notebook}/{key.cell}") for key, title in titles.items()}
    exact = [key for key, names in spellings.items() if typed in names]
    alike = [key for key, names in spellings.items() if fold(typed) in map(fold, names)]
    if len(found := exact or alike) != 1:
        raise unknown(f"graded cell in {rows.name} named", typed, titles.values())
    return found[0]
