"""The review page's list of answers that are alike."""

from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from labproof.course.layout import Layout
from labproof.course.similar.answers import notebooks_in
from labproof.course.similar.comparison import Comparison, Match, compare
from labproof.course.similar.side_by_side import Side, sides_of
from labproof.errors import LabproofError

MATCHES_ON_A_PAGE = 20


@dataclass(frozen=True)
class ShownMatch:
    match: Match
    sides: list[Side]


@dataclass(frozen=True)
class AlikePage:
    notes: list[str]
    shown: list[ShownMatch] = field(default_factory=list)
    start: int = 0  # the place of the first that is shown, among all
    total: int = 0


class AlikeAnswers:
    """Keeps the comparison until a notebook changes, because a large class takes many seconds."""

    def __init__(self, layout: Layout, assignment: str) -> None:
        self._layout = layout
        self._assignment = assignment
        self._lock = Lock()
        self._comparison: Comparison | None = None
        self._made_from: dict[Path, int | None] = {}

    def page(self, start: int) -> AlikePage:
        try:
            comparison = self._current()
        except LabproofError as error:  # the proofs can still be reviewed
            return AlikePage(notes=[f"The answers could not be compared. {error}"])
        total = len(comparison.matches)
        if not 0 <= start < total:
            start = 0
        matches = comparison.matches[start : start + MATCHES_ON_A_PAGE]
        shown = [ShownMatch(match, sides_of(match)) for match in matches]
        return AlikePage([comparison.summary, *comparison.notes], shown, start, total)

    def _current(self) -> Comparison:
        with self._lock:
            change_times = self._change_times()
            if self._comparison is None or change_times != self._made_from:
                self._comparison = compare(self._layout, self._assignment)
                self._made_from = change_times
            return self._comparison

    def _change_times(self) -> dict[Path, int | None]:
        layout, assignment = self._layout, self._assignment
        folders = [layout.source(assignment), layout.folder("release", ".", assignment)]
        for student in layout.submitters(assignment):
            folders.append(layout.folder("submitted", student, assignment))
        times: dict[Path, int | None] = {}
        for folder in folders:
            try:
                for path in [folder, *notebooks_in(folder)]:
                    times[path] = path.stat().st_ctime_ns  # collecting keeps a file's mtime
            except (LabproofError, OSError):
                times[folder] = None  # the comparison says why
        return times
