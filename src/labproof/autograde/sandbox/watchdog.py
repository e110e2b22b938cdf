"""Counting the processes and the memory that a notebook uses."""

import psutil


def exceeded_limit(processes: int, memory_mb: int, our_processes: int) -> str | None:
    """Say which limit this process's descendants are over, if any, as the end of a sentence."""
    descendants = psutil.Process().children(recursive=True)
    if len(descendants) - our_processes > processes:
        return f"had more than {processes} processes (c.LabProof.processes)"
    if _use_more_than(descendants, memory_mb * 2**20):
        return f"used more than {memory_mb} MB of memory (c.LabProof.memory_mb)"
    return None


def _use_more_than(processes: list[psutil.Process], limit: int) -> bool:
    # The exact count is slow, so it is made only when the quick overestimate is over the limit.
    if sum(_resident_bytes(process) for process in processes) <= limit:
        return False
    return sum(_proportional_bytes(process) for process in processes) > limit


def _resident_bytes(process: psutil.Process) -> int:
    """Measure a process's memory, counting in full each page that it shares with others."""
    try:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0


def _proportional_bytes(process: psutil.Process) -> int:
    """Measure a process's memory, counting only its share of each page that it shares."""
    try:
        return int(process.memory_full_info().pss)
    except (psutil.Error, AttributeError):  # only Linux has `pss`
        return _resident_bytes(process)
