"""A student's own runs of the lab, and how well one used what it was given."""

import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from labproof.proof.identity import Identity, fold
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.system.machine import usable_cores
from labproof.system.platforms import is_windows

__all__ = ["Usage", "earlier_runs", "earlier_speeds"]


@dataclass(frozen=True)
class EarlierRun:
    name: str  # of its folder
    backend: str
    lines_per_second: float


def earlier_runs(folder: str, who: Identity, like: Mapping[str, str]) -> list[EarlierRun]:
    """Return this student's runs, from each `NAME/proof.txt` in `folder`.

    `like` holds the model and the inputs that a run must have had to count.
    """
    runs = []
    for path in sorted(Path(folder).glob("*/proof.txt")):
        for block in find_blocks(path.read_text(encoding="utf-8", errors="replace")):
            if isinstance(block, Proof) and _is_comparable(block, who, like):
                speed = float(block.measured["lines_per_second"])
                runs.append(EarlierRun(path.parent.name, block.backend, speed))
    return runs


def earlier_speeds(folder: str, who: Identity, like: Mapping[str, str]) -> dict[str, float]:
    """Return the speeds of `earlier_runs` by "NAME: backend". Released notebooks call this."""
    runs = earlier_runs(folder, who, like)
    return {f"{run.name}: {run.backend}": run.lines_per_second for run in runs}


def _is_comparable(proof: Proof, who: Identity, wanted: Mapping[str, str]) -> bool:
    if proof.lab != "della" or fold(proof.who.student) != fold(who.student):
        return False
    found = {"model": proof.model, **proof.inputs}
    return all(found.get(name) == value for name, value in wanted.items())


class Usage:
    """Prints as what `jobstats` or `seff` would report, for the time since it was made."""

    def __init__(self) -> None:
        self._wall_start = time.perf_counter()
        self._cpu_start = time.process_time()

    def __str__(self) -> str:
        cores = int(os.environ.get("SLURM_CPUS_PER_TASK") or usable_cores())
        cpu_seconds = time.process_time() - self._cpu_start
        wall_seconds = time.perf_counter() - self._wall_start
        efficiency = cpu_seconds / (wall_seconds * cores)
        return (
            f"CPU efficiency {efficiency:.0%} of {cores} core(s), "
            f"peak memory {_peak_memory_gib():.1f} GiB (measured)"
        )


def _peak_memory_gib() -> float:
    if is_windows():
        memory = psutil.Process().memory_info()
        return float(getattr(memory, "peak_wset", memory.rss)) / 2**30
    import resource

    bytes_in_a_unit = 1 if sys.platform == "darwin" else 1024  # macOS counts bytes, Linux KiB
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_in_a_unit / 2**30
