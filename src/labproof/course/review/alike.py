"""The review page's list of answers that are alike."""

import asyncio
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import PIPE, Popen

from traitlets.config import Config

from labproof.course.layout import Layout
from labproof.course.review import comparing
from labproof.course.similar.answers import notebooks_in
from labproof.course.similar.comparison import Comparison, Match
from labproof.course.similar.side_by_side import Side, sides_of
from labproof.errors import LabproofError

MATCHES_ON_A_PAGE = 20


@dataclass(frozen=True)
class ShownMatch:
    match: Match
    sides: list[Side]


@dataclass(frozen=True)
class SomeMatches:
    shown: list[ShownMatch]
    start: int  # the place of the first that is shown, among all
    total: int


class AlikeAnswers:
    """Keeps the comparison until a notebook changes, because a large class takes many seconds."""

    def __init__(self, layout: Layout, assignment: str, give_way: Callable[[], None]) -> None:
        self._give_way = give_way
        self._layout = layout
        self._assignment = assignment
        self._made_from: dict[Path, int | None] = {}
        self.matches: list[Match] = []
        self.notes: list[str] = []  # none before the first comparison has ended

    @property
    def students(self) -> set[str]:
        return {student for match in self.matches for student in match.students}

    def page(self, start: int, student: str = "") -> SomeMatches:
        matches = [each for each in self.matches if not student or student in each.students]
        if not 0 <= start < len(matches):
            start = 0
        shown = matches[start : start + MATCHES_ON_A_PAGE]
        return SomeMatches(
            [ShownMatch(each, sides_of(each)) for each in shown], start, len(matches)
        )

    async def update(self) -> None:
        change_times = await asyncio.to_thread(self._change_times)
        if change_times == self._made_from:
            return
        try:
            comparison = await self._compare()
            self.matches, self.notes = comparison.matches, [comparison.summary, *comparison.notes]
        except LabproofError as error:
            self.matches, self.notes = [], [f"The answers could not be compared. {error}"]
        self._made_from = change_times

    async def _compare(self) -> Comparison:
        # The rest of a course's settings may hold what cannot be sent to another process.
        config = Config(ClearSolutions=self._layout.config.ClearSolutions)
        request = pickle.dumps((replace(self._layout, config=config), self._assignment))
        # Not asyncio's own subprocess, which can hang if Ctrl-C comes while it starts.
        command = [sys.executable, "-P", "-m", comparing.__name__]
        process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        try:
            result, errors = await asyncio.to_thread(process.communicate, request)
        finally:
            process.kill()
        if process.returncode:
            raise LabproofError(errors.decode(errors="replace").strip().rpartition("\n")[2])
        comparison: Comparison = pickle.loads(result)
        return comparison

    def _change_times(self) -> dict[Path, int | None]:
        layout, assignment = self._layout, self._assignment
        folders = [layout.source(assignment), layout.folder("release", ".", assignment)]
        for student in layout.submitters(assignment):
            folders.append(layout.folder("submitted", student, assignment))
        times: dict[Path, int | None] = {}
        for folder in folders:
            self._give_way()
            try:
                for path in [folder, *notebooks_in(folder)]:
                    times[path] = path.stat().st_ctime_ns  # collecting keeps a file's mtime
            except (LabproofError, OSError):
                times[folder] = None  # the comparison says why
        return times
