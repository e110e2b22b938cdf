"""A student's own runs of the lab, and how well one used what it was given."""

import os
import resource
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from labproof.proof.identity import Identity, fold
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.system.machine import usable_cores

__all__ = ["Usage", "earlier_speeds"]


def earlier_speeds(folder: str, who: Identity, like: Mapping[str, str]) -> dict[str, float]:
    """Lines a second in each `NAME/proof.txt` there, of those that did the same work."""
    return {
        f"{name}: {proof.backend}": float(proof.measured["lines_per_second"])
        for name, proof in _proofs(Path(folder))
        if proof.lab == "della"
        and fold(proof.who.student) == fold(who.student)
        and like.items() <= {"model": proof.model, **proof.inputs}.items()
    }


def _proofs(folder: Path) -> Iterator[tuple[str, Proof]]:
    for path in sorted(folder.glob("*/proof.txt")):
        blocks = find_blocks(path.read_text(encoding="utf-8", errors="replace"))
        yield from ((path.parent.name, block) for block in blocks if isinstance(block, Proof))


class Usage:
    """What `jobstats` or `seff` would report, from now on."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def __str__(self) -> str:
        cores = int(os.environ.get("SLURM_CPUS_PER_TASK") or usable_cores())
        busy = (time.process_time() - self._cpu) / (time.perf_counter() - self._wall) / cores
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30
        return (
            f"CPU efficiency {busy:.0%} of {cores} core(s), peak memory {peak:.1f} GiB (measured)"
        )
