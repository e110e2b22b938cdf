"""The loop over every homework that is watched."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Self

from filelock import FileLock, Timeout

from labproof.autograde.options import LabProof
from labproof.autograde.watch.exchange_inbox import ExchangeInbox
from labproof.autograde.watch.inbox import Inbox
from labproof.autograde.watch.job import Job
from labproof.autograde.watch.lanes import Lanes
from labproof.autograde.watch.watched import Watched
from labproof.course.grades.rows import assignment_names, connect
from labproof.course.inbound import exchange_folder
from labproof.course.layout import Layout
from labproof.errors import LabproofError, unknown
from labproof.settings import COURSE_FILE, find_course
from labproof.system.machine import usable_cores
from labproof.system.platforms import require_unix
from labproof.system.tokens import CANVAS_TOKEN_VARIABLE

_SECONDS_BETWEEN_STEPS = 0.1
# So that whoever else waits for the course's lock gets it, however busy the watcher is.
_SECONDS_WITHOUT_THE_LOCK = 0.06
_SECONDS_AFTER_AN_ERROR = 5
_SECONDS_BETWEEN_SEARCHES = 5  # for a homework that has been released since
_SECONDS_BEFORE_A_WARNING_IS_REPEATED = 3600


class Watcher:
    """Use it in a `with`, in the course's folder. With no names it watches all that is out."""

    def __init__(self, layout: Layout, names: Sequence[str], log: logging.Logger) -> None:
        require_unix("Grading")
        self._root = layout.root
        self._names = names
        self._log = log
        self._wake = threading.Event()
        self._lanes = Lanes(LabProof(config=layout.config).jobs or usable_cores(), self._wake)
        self._watched: dict[str, Watched] = {}
        self._resources = ExitStack()
        self._warned_at: dict[str, float] = {}
        self._paused_until: dict[str, float] = {}
        self._next_search = 0.0

    def __enter__(self) -> Self:
        try:
            self._add_new_homework()
        except BaseException:
            self._resources.close()
            raise
        if not self._watched and not Layout.find(self._root).course_id:
            raise _nowhere_to_watch()
        if not self._watched:
            self._log.info("No homework is out yet. Each is watched once you release it.")
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def is_idle(self) -> bool:
        """Whether all that has come is graded and answered."""
        return all(watched.is_idle for watched in self._watched.values())

    def run(self) -> None:
        while True:
            self.step()
            time.sleep(_SECONDS_WITHOUT_THE_LOCK)
            self._wake.wait(_SECONDS_BETWEEN_STEPS - _SECONDS_WITHOUT_THE_LOCK)
            self._wake.clear()

    def step(self) -> None:
        self._advance_the_lanes()
        if time.monotonic() > self._next_search:
            self._reporting_errors("", self._add_new_homework)
        for watched in self._watched.values():
            if time.monotonic() > self._paused_until.get(watched.name, 0):
                self._reporting_errors(watched.name, partial(self._step_of, watched))
                self._advance_the_lanes()

    def _advance_the_lanes(self) -> None:
        for job in self._lanes.advance():
            assert isinstance(job, Job)
            self._watched[job.homework.name].take_back(job)

    def _step_of(self, watched: Watched) -> None:
        if not watched.has_work():
            return
        layout = Layout.find(self._root)  # anew, since its settings may have been edited
        try:
            with layout.lock().acquire(blocking=False):
                watched.step(layout)
        except Timeout:
            self._warn("Another command is changing the course. Hand-ins wait until it has ended.")
        except BaseException:
            watched.look_at_everyone()  # the step may have ended between collecting and queueing
            raise

    def _reporting_errors(self, name: str, action: Callable[[], None]) -> None:
        """A course file that is being edited, or a full disk, must not end the watching."""
        try:
            action()
        except Exception as error:
            cause = str(error) if isinstance(error, LabproofError | OSError) else repr(error)
            self._log.debug("While watching %s", name, exc_info=True)
            self._warn(f"{cause} (Nothing is lost, and it is tried again every few seconds.)")
            self._paused_until[name] = time.monotonic() + _SECONDS_AFTER_AN_ERROR

    def _warn(self, message: str) -> None:
        now, last = time.monotonic(), self._warned_at.get(message)
        if last is None or now - last > _SECONDS_BEFORE_A_WARNING_IS_REPEATED:
            self._warned_at[message] = now
            self._log.warning("%s", message)

    def _add_new_homework(self) -> None:
        self._next_search = time.monotonic() + _SECONDS_BETWEEN_SEARCHES
        layout = Layout.find(self._root)
        with connect(layout) as connection:
            known = assignment_names(connection)
        if strangers := set(self._names) - set(known):
            raise unknown("homework", min(strangers), known)
        for name in self._names or [each for each in known if _is_out(layout, each)]:
            if name not in self._watched:
                self._add(layout, name)

    def _add(self, layout: Layout, name: str) -> None:
        with ExitStack() as resources:
            resources.enter_context(_as_its_only_watcher(layout, name))
            inboxes = self._inboxes(layout, name)
            watched = Watched(name, inboxes, self._lanes, self._log, self._warn)
            resources.callback(watched.close)
            self._log.info("Watching %s.", name)
            self._watched[name] = watched
            self._resources.enter_context(resources.pop_all())

    def _inboxes(self, layout: Layout, name: str) -> list[Inbox]:
        inboxes: list[Inbox] = []
        exchange = exchange_folder(layout)
        if layout.course_id and exchange.parent.is_dir():
            inboxes.append(ExchangeInbox(exchange, name, self._warn))
        if find_course(layout.root).rules_of(name).canvas is not None:
            # A course may take its work by the exchange, and name Canvas only for `push`.
            if os.environ.get(CANVAS_TOKEN_VARIABLE) or not _is_released(layout, name):
                inboxes.append(self._canvas_inbox(layout, name))
            else:
                self._warn(
                    f"{name} is not watched in Canvas, since {CANVAS_TOKEN_VARIABLE} is not set."
                )
        if not inboxes:
            raise _nowhere_to_watch()
        if not _is_out(layout, name):
            self._warn(f"{name} is not out yet. Run `nbgrader release_assignment {name}`.")
        return inboxes

    def _canvas_inbox(self, layout: Layout, name: str) -> Inbox:
        # Only here, since the light grader has no canvasapi.
        from labproof.autograde.watch.canvas_inbox import CanvasInbox

        return CanvasInbox(layout, name, self._warn)


def _nowhere_to_watch() -> LabproofError:
    return LabproofError(
        "There is nowhere to watch for hand-ins. For a shared disk, set c.Exchange.root and "
        "c.CourseDirectory.course_id in nbgrader_config.py, and release a homework. For Canvas, "
        f"give the homework a line such as canvas = 5678 in {COURSE_FILE}."
    )


def _is_released(layout: Layout, name: str) -> bool:
    return (exchange_folder(layout) / "outbound" / name).is_dir()


def _is_out(layout: Layout, name: str) -> bool:
    return _is_released(layout, name) or find_course(layout.root).rules_of(name).canvas is not None


def _as_its_only_watcher(layout: Layout, name: str) -> AbstractContextManager[object]:
    layout.own_folder.mkdir(exist_ok=True)
    try:
        return FileLock(layout.own_folder / f"watch-{name}.lock").acquire(blocking=False)
    except Timeout:
        raise LabproofError(
            f"Another `labproof watch` is watching {name}. Use that one, or stop it first."
        ) from None
