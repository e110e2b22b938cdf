"""Measuring as the labs teach it: warm up, synchronise, repeat, report the spread."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from labproof.errors import LabproofError
from labproof.lesson.backends import Backend


@dataclass(frozen=True)
class Timing:
    """The time that each of several runs took."""

    runs_ms: tuple[float, ...]

    @property
    def median_ms(self) -> float:
        return statistics.median(self.runs_ms)

    def for_proof(self) -> dict[str, float]:
        """Return the figures to give `Lab.prove` as `measured`."""
        return {"median_ms": self.median_ms, "max_ms": max(self.runs_ms), "runs": len(self.runs_ms)}

    def __str__(self) -> str:
        return (
            f"{self.median_ms:.2f} ms (measured: median of {len(self.runs_ms)} runs, "
            f"from {min(self.runs_ms):.2f} to {max(self.runs_ms):.2f})"
        )


def measure(work: Callable[[], object], on: Backend | None = None, repeats: int = 5) -> Timing:
    """Time `repeats` runs of `work`. With a backend as `on`, each run waits for its device."""
    if repeats < 1:
        raise LabproofError(f"repeats is {repeats}. Give 1 or more.")
    _time_one_run_ms(work, on)  # the warm-up fills caches, and is not counted
    return Timing(tuple(_time_one_run_ms(work, on) for _ in range(repeats)))


def _time_one_run_ms(work: Callable[[], object], backend: Backend | None) -> float:
    if backend:
        backend.synchronize()
    start = time.perf_counter()
    work()
    if backend:
        backend.synchronize()
    return (time.perf_counter() - start) * 1000
