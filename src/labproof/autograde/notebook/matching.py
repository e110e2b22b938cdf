"""Which of a student's files is which homework notebook."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labproof.autograde.notebook.read import grade_id, read_notebook
from labproof.autograde.notebook.template import Template
from labproof.errors import LabproofError

# Browsers and mail programs add the second ending.
NOTEBOOK_NAME = re.compile(r"\.ipynb(\.json|\.txt)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Match:
    name: str
    notebook: Any


def find_homework(
    folder: Path, files: Sequence[str], template: Template, templates: Sequence[Template]
) -> Match | None:
    """The file to grade for `template`; None if there is none. An error if it is not plain."""
    exact = f"{template.name}.ipynb"
    named = Match(exact, read_notebook(folder / exact)) if exact in files else None
    if named and not _untouched(named.notebook, template):
        return named

    taken = {f"{each.name}.ipynb" for each in templates}
    candidates = []
    for name in files:
        if name in taken or not NOTEBOOK_NAME.search(name):
            continue
        try:
            notebook = read_notebook(folder / name)
        except LabproofError:
            if named:
                continue
            raise  # it may be the homework, so its absence would be no honest zero
        likeness = [_likeness(name, notebook, each) for each in templates]
        if likeness[templates.index(template)] == max(likeness) > (False, False, 0):
            candidates.append(Match(name, notebook))

    worked = {_text(m.notebook): m for m in candidates if not _untouched(m.notebook, template)}
    if len(worked) > 1:
        names = ", ".join(sorted(match.name for match in worked.values()))
        raise LabproofError(
            f"Several different files could be {exact}: {names}. Give the right one that name."
        )
    return next(iter(worked.values()), None) or named or next(iter(candidates), None)


def _likeness(name: str, notebook: Any, template: Template) -> tuple[bool, bool, float]:
    """Whether it has the homework's cells, whether it has its name, and what share of the cells."""
    ids = set(map(grade_id, notebook.cells))
    texts = {cell.source.strip() for cell in notebook.cells}
    present = [
        cell.name in ids or (cell.locked and cell.released.strip() in texts)
        for cell in template.cells.values()
    ]
    share = sum(present) / max(len(present), 1)
    named = re.search(rf"(?i)(?<![^\W_]){re.escape(template.name)}(?![^\W_])", Path(name).name)
    return (share >= 0.5, bool(named), share) if share >= 0.5 or named else (False, False, 0)


def _untouched(notebook: Any, template: Template) -> bool:
    return template.handout is not None and _text(notebook) == _text(template.handout)


def _text(notebook: Any) -> tuple[str, ...]:
    return tuple(
        cell.source.strip()
        for cell in notebook.cells
        if cell.source.strip() and "injected-parameters" not in str(cell.metadata.get("tags"))
    )
