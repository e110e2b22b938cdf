"""Measuring as the labs teach it: warm up, synchronise, repeat, report the spread."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from labproof.errors import LabproofError
from labproof.lesson.backends import Backend


@dataclass(frozen=True)
class Timing:
    runs_ms: tuple[float, ...]

    @property
    def median_ms(self) -> float:
        return statistics.median(self.runs_ms)

    def for_proof(self) -> dict[str, float]:
        return {"median_ms": self.median_ms, "max_ms": max(self.runs_ms), "runs": len(self.runs_ms)}

    def __str__(self) -> str:
        return (
            f"{self.median_ms:.2f} ms (measured: median of {len(self.runs_ms)} runs, "
            f"from {min(self.runs_ms):.2f} to {max(self.runs_ms):.2f})"
        )


def measure(work: Callable[[], object], on: Backend | None = None, repeats: int = 5) -> Timing:
    """Time `work`. One extra run comes first and is not counted: it fills caches."""
    if repeats < 1:
        raise LabproofError(f"repeats is {repeats}. Give 1 or more.")
    runs, synchronize = [], on.synchronize if on else lambda: None
    for _ in range(repeats + 1):
        synchronize()
        start = time.perf_counter()
        work()
        synchronize()
        runs.append((time.perf_counter() - start) * 1000)
    return Timing(tuple(runs[1:]))
