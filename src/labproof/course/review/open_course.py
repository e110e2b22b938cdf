"""The homework that is open for review, and keeping it up to date with changes from elsewhere.

Every use of a `HomeworkReview` is on one thread. Reading a whole class again takes seconds if it
is large, so that is done on another, and a page shows what is known in the meantime.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Lock
from typing import TypeVar

from labproof.course.grades.rows import assignment_names, connect
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.marking import Marking
from labproof.course.review.alike import AlikeAnswers
from labproof.course.review.board import Board
from labproof.course.review.homework import HomeworkReview
from labproof.errors import LabproofError, unknown

Result = TypeVar("Result")

_SECONDS_THAT_A_PAGE_WAITS = 0.7
# While people mark, this share of the time at most goes to reading the class again.
_SHARE_FOR_READING = 0.02


class Chore:
    """Work in the background. Asked for while it runs, it runs once more."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = work
        self._is_wanted = False
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def start(self) -> asyncio.Task[None]:
        self._is_wanted = True
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
        return self._task

    async def _run(self) -> None:
        while self._is_wanted:
            self._is_wanted = False
            await self._work()


class OpenHomework:
    def __init__(self, course: "OpenCourse", name: str, review: HomeworkReview) -> None:
        self.name = name
        self.review = review
        self.alike = AlikeAnswers(course.layout, name, course.give_way)
        self.comparing = Chore(self.alike.update)
        self.reading = Chore(self._read)
        self.trouble = ""  # why the last reading failed
        self.seconds_to_read = 0.0
        self._course = course
        self._read_at = time.monotonic()

    @property
    def is_quick_to_read(self) -> bool:
        return self.seconds_to_read < _SECONDS_THAT_A_PAGE_WAITS

    def read_if_due(self) -> None:
        is_due = (time.monotonic() - self._read_at) * _SHARE_FOR_READING > self.seconds_to_read
        if is_due and not self.reading.is_running:
            self.reading.start()

    async def _read(self) -> None:
        start = time.monotonic()
        try:
            board = await asyncio.to_thread(self._read_board)
            await self._course.run(lambda: self.review.adopt(board, start))
            self.trouble = ""
        except (LabproofError, OSError) as error:
            self.trouble = str(error)
        self._read_at = time.monotonic()
        self.seconds_to_read = self._read_at - start

    def _read_board(self) -> Board:
        snapshot = Snapshot.read(self._course.layout, self.name)
        return Board.warmed(snapshot, self.review.board, self._course.give_way)


class OpenCourse:
    """One homework of a course, or all that it has."""

    def __init__(self, layout: Layout, only: str | None) -> None:
        self.layout = layout
        self.only = only
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._busy = Lock()  # held by that thread while it works
        self._closing = ExitStack()
        self._open: dict[str, OpenHomework] = {}

    def names(self) -> list[str]:
        if self.only:
            return [self.only]
        with connect(self.layout) as connection:
            return assignment_names(connection)

    def count_to_review(self) -> int:
        """Open each homework. Of several, one that cannot be read says so on the first page."""
        count = 0
        for name in self.names():
            try:
                homework = self._thread.submit(self._opened, name).result()
                count += homework.review.board.to_review
            except LabproofError:
                if self.only:
                    raise
        return count

    async def homework(self, name: str) -> OpenHomework:
        return self._open.get(name) or await self.run(lambda: self._opened(name))

    async def run(self, work: Callable[[], Result]) -> Result:
        def work_first() -> Result:
            with self._busy:
                return work()

        return await asyncio.wrap_future(self._thread.submit(work_first))

    def give_way(self) -> None:
        """Wait while a marker's request is worked on. Python runs only one thread at a time."""
        with self._busy:
            pass

    def close(self) -> None:
        self._thread.submit(self._closing.close).result()
        self._thread.shutdown()

    def _opened(self, name: str) -> OpenHomework:
        if name not in self._open:
            if name not in self.names():
                raise unknown("assignment", name, self.names())
            start = time.monotonic()
            marking = self._closing.enter_context(Marking(self.layout, name))
            homework = OpenHomework(self, name, HomeworkReview(marking))
            homework.seconds_to_read = time.monotonic() - start
            self._open[name] = homework
        return self._open[name]
