"""The wall time and the memory of a command."""

import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

# Reading a large process's memory is slow, and holds that process up.
_SHARE_SPENT_ON_MEMORY = 0.01
_LEAST_SECONDS_BETWEEN_SAMPLES = 1


@dataclass(frozen=True)
class Timed:
    seconds: float
    output: str
    log: str
    peak_mb: float


def timed(folder, *command, watch_memory=False):
    """Run a command that must succeed. The peak is the most that its processes held at a sample."""
    samples, has_ended = [], threading.Event()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=log)
        if watch_memory:
            parent = psutil.Process(process.pid)
            threading.Thread(target=_sample, args=[parent, samples, has_ended]).start()
        try:
            status = process.wait()
        finally:
            has_ended.set()
        seconds = time.perf_counter() - start
        output.seek(0)
        log.seek(0)
        result = Timed(seconds, output.read(), log.read(), max(samples, default=0) / 1e6)
    assert status == 0, result.output + result.log
    print(f"{seconds:7.1f} s  {folder.name}: {' '.join(command[-3:])}", file=sys.stderr, flush=True)
    return result


def _sample(parent, samples, has_ended):
    pause = _LEAST_SECONDS_BETWEEN_SAMPLES
    while not has_ended.wait(pause):
        start = time.thread_time()
        with suppress(psutil.NoSuchProcess):
            samples.append(sum(map(_memory, [parent, *parent.children(recursive=True)])))
        cost = time.thread_time() - start
        pause = max(_LEAST_SECONDS_BETWEEN_SAMPLES, cost / _SHARE_SPENT_ON_MEMORY)


def _memory(process):
    """The proportional set size, in which a page that several processes share counts once."""
    with suppress(psutil.NoSuchProcess):
        try:
            return process.memory_full_info().pss
        except psutil.AccessDenied:  # the resident size is never less, and anyone may read it
            return process.memory_info().rss
    return 0
