"""Whose notebook runs when. One that takes long gives way, so that it holds up nobody else."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field

from labproof.autograde.watch.job import Job


@dataclass
class _Run:
    job: Job
    is_slow: bool
    began: float = field(default_factory=time.monotonic)
    has_ended: threading.Event = field(default_factory=threading.Event)
    is_interrupted: bool = False
    is_dropped: bool = False


class Lanes:
    """A quick lane with a place for every core, and a slow one with half as many.

    A job starts in the quick lane. When it has taken too long it moves to the slow one. If that is
    full, it is interrupted, and starts again there in its turn, with all of its time limits.
    """

    def __init__(self, places: int, wake: threading.Event) -> None:
        self._quick_places = places
        self._slow_places = max(places // 2, 1)
        self._wake = wake
        self._quick: deque[Job] = deque()
        self._slow: deque[Job] = deque()
        self._runs: list[_Run] = []

    def add(self, job: Job) -> None:
        self._quick.append(job)

    def drop(self, job: Job) -> None:
        """Give it up, whether it waits or runs."""
        for waiting in (self._quick, self._slow):
            if job in waiting:
                waiting.remove(job)
        for run in self._runs:
            if run.job is job:
                run.is_interrupted = run.is_dropped = True

    def is_slow(self, job: Job) -> bool:
        return job in self._slow or any(run.job is job and run.is_slow for run in self._runs)

    def advance(self) -> list[Job]:
        """Start what has a place, and return the jobs that have ended since the last call."""
        ended = self._take_those_ended()
        for run in self._runs:
            if not run.is_slow and time.monotonic() - run.began > run.job.patience:
                run.is_interrupted |= not self._has_room(slow=True)
                run.is_slow = True
            if run.is_interrupted:
                run.job.interrupt()
        for waiting, is_slow in ((self._quick, False), (self._slow, True)):
            while waiting and self._has_room(is_slow):
                self._start(waiting.popleft(), is_slow)
        return ended

    def _take_those_ended(self) -> list[Job]:
        ended = []
        for run in [each for each in self._runs if each.has_ended.is_set()]:
            self._runs.remove(run)
            if run.is_dropped:
                continue
            if run.is_interrupted and not run.job.has_a_result:
                self._slow.append(run.job)
            else:
                ended.append(run.job)
        return ended

    def _has_room(self, slow: bool) -> bool:
        taken = sum(run.is_slow == slow and not run.is_interrupted for run in self._runs)
        return taken < (self._slow_places if slow else self._quick_places)

    def _start(self, job: Job, is_slow: bool) -> None:
        run = _Run(job, is_slow)
        self._runs.append(run)

        def work() -> None:
            try:
                job.run()
            finally:
                run.has_ended.set()
                self._wake.set()

        threading.Thread(target=work, daemon=True).start()
