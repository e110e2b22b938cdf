"""Counting what a notebook's processes use, and ending them."""

from contextlib import suppress

import psutil


def over_limit(processes: int, memory_mb: int) -> str:
    """Which limit this process's descendants are over, as the end of a sentence; or nothing."""
    family = psutil.Process().children(recursive=True)
    if len(family) > processes + 1:  # one of them is ours
        return f"had more than {processes} processes (c.LabProof.processes)"
    # The quick count takes a page that forks share once for each; the exact one is slow.
    limit = memory_mb * 2**20
    if sum(map(_resident, family)) > limit and sum(map(_proportional, family)) > limit:
        return f"used more than {memory_mb} MB of memory (c.LabProof.memory_mb)"
    return ""


def kill_descendants() -> None:
    while family := psutil.Process().children(recursive=True):
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        _, alive = psutil.wait_procs(family, timeout=5)
        if alive:  # stuck in the system; waiting longer would stop the whole class
            return


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _proportional(process: psutil.Process) -> int:
    with suppress(psutil.Error, AttributeError):
        return int(process.memory_full_info().pss)
    return _resident(process)
