"""The loop over every homework that is watched."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Self

from labproof.autograde.options import LabProof
from labproof.autograde.watch.exchange_inbox import ExchangeInbox
from labproof.autograde.watch.inbox import Inbox
from labproof.autograde.watch.lanes import Lanes
from labproof.autograde.watch.troubles import Troubles
from labproof.autograde.watch.watched import Watched
from labproof.course.grades.rows import assignment_names, connect
from labproof.course.inbound import Inbound, exchange_folder
from labproof.course.layout import Layout
from labproof.errors import LabproofError, unknown
from labproof.settings import COURSE_FILE, find_course
from labproof.system.locks import LockIsHeld, file_lock
from labproof.system.machine import usable_cores
from labproof.system.platforms import require_unix
from labproof.system.tokens import CANVAS_TOKEN_VARIABLE

_SECONDS_BETWEEN_STEPS = 0.1
# So that whoever else waits for the course's lock gets it, however busy the watcher is.
_SECONDS_WITHOUT_THE_LOCK = 0.06
_SECONDS_AFTER_AN_ERROR = 5
_SECONDS_BETWEEN_SEARCHES = 5  # for a homework that has been released since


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
        self._troubles = Troubles(log)
        self._inbound = Inbound(exchange_folder(layout))
        self._paused_until: dict[str, float] = {}
        self._next_search = 0.0

    def __enter__(self) -> Self:
        layout = Layout.find(self._root)
        try:
            if self._names:
                self._add_those_named(layout)
            else:
                self._add_those_out(layout)
        except BaseException:
            self._resources.close()
            raise
        if not self._watched and not layout.course_id:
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
        if not self._names and time.monotonic() > self._next_search:
            self._next_search = time.monotonic() + _SECONDS_BETWEEN_SEARCHES
            self._reporting_errors(
                "The course", lambda: self._add_those_out(Layout.find(self._root))
            )
        for watched in self._watched.values():
            if time.monotonic() > self._paused_until.get(watched.name, 0):
                self._reporting_errors(watched.name, partial(self._step_of, watched))
                self._advance_the_lanes()

    def _advance_the_lanes(self) -> None:
        for job in self._lanes.advance():
            self._watched[job.homework.name].take_back(job)

    def _step_of(self, watched: Watched) -> None:
        if not watched.has_work():
            return
        layout = Layout.find(self._root)  # anew, since its settings may have been edited
        try:
            with layout.lock(wait_seconds=0):
                watched.step(layout)
        except LockIsHeld:
            self._troubles.warn(
                "Another command is changing the course. Hand-ins wait until it has ended."
            )
        except BaseException:
            watched.look_at_everyone()  # the step may have ended between collecting and queueing
            raise

    def _reporting_errors(self, name: str, action: Callable[[], None]) -> None:
        """A course file that is being edited, or a full disk, must not end the watching."""
        try:
            action()
        except Exception as error:
            self._troubles.report(name, error)
            self._paused_until[name] = time.monotonic() + _SECONDS_AFTER_AN_ERROR

    def _add_those_named(self, layout: Layout) -> None:
        known = _homework_of(layout)
        if strangers := set(self._names) - set(known):
            raise unknown("homework", min(strangers), known)
        for name in dict.fromkeys(self._names):
            self._add(layout, name)

    def _add_those_out(self, layout: Layout) -> None:
        for name in _homework_of(layout):
            if name in self._watched:
                continue
            is_in_canvas = _is_in_canvas(layout, name)
            if _is_released(layout, name) or (is_in_canvas and _has_a_token()):
                self._add(layout, name)
            elif is_in_canvas:
                self._troubles.warn(_without_a_token(name))

    def _add(self, layout: Layout, name: str) -> None:
        with ExitStack() as resources:
            resources.enter_context(_as_its_only_watcher(layout, name))
            inboxes = self._inboxes(layout, name)
            watched = Watched(name, inboxes, self._lanes, self._log, self._troubles)
            resources.callback(watched.close)
            self._log.info("Watching %s.", name)
            self._watched[name] = watched
            self._resources.enter_context(resources.pop_all())

    def _inboxes(self, layout: Layout, name: str) -> list[Inbox]:
        inboxes: list[Inbox] = []
        if layout.course_id and exchange_folder(layout).parent.is_dir():
            inboxes.append(ExchangeInbox(self._inbound, name, self._troubles.warn))
        is_released = _is_released(layout, name)
        if not _is_in_canvas(layout, name):
            if not inboxes:
                raise _nowhere_to_watch()
            if not is_released:
                self._troubles.warn(f"{name} is not out. Run `nbgrader release_assignment {name}`.")
        elif _has_a_token():
            # Only here, since the light grader has no canvasapi.
            from labproof.autograde.watch.canvas_inbox import CanvasInbox

            inboxes.append(CanvasInbox(layout, name, self._troubles.warn))
        elif is_released:  # a course may take work by the exchange, and name Canvas only for `push`
            self._troubles.warn(_without_a_token(name))
        else:
            raise LabproofError(_without_a_token(name))
        return inboxes


def _homework_of(layout: Layout) -> list[str]:
    with connect(layout) as connection:
        return assignment_names(connection)


def _has_a_token() -> bool:
    return bool(os.environ.get(CANVAS_TOKEN_VARIABLE))


def _without_a_token(name: str) -> str:
    return f"{name} is not watched in Canvas. Set {CANVAS_TOKEN_VARIABLE}, and start again."


def _nowhere_to_watch() -> LabproofError:
    return LabproofError(
        "There is nowhere to watch for hand-ins. For a shared disk, set c.Exchange.root and "
        "c.CourseDirectory.course_id in nbgrader_config.py, and release a homework. For Canvas, "
        f"give the homework a line such as canvas = 5678 in {COURSE_FILE}."
    )


def _is_released(layout: Layout, name: str) -> bool:
    return (exchange_folder(layout) / "outbound" / name).is_dir()


def _is_in_canvas(layout: Layout, name: str) -> bool:
    return find_course(layout.root).rules_of(name).canvas is not None


def _as_its_only_watcher(layout: Layout, name: str) -> AbstractContextManager[object]:
    layout.own_folder.mkdir(exist_ok=True)
    lock = file_lock(layout.own_folder / f"watch-{name}.lock", wait_seconds=0)
    try:
        lock.acquire()
    except LockIsHeld:
        raise LabproofError(
            f"Another `labproof watch` is watching {name}. Use that one, or stop it first."
        ) from None
    return lock  # entering it does not take it again, and leaving it releases it
