"""Making sure that no process outlives whatever started it."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

_PR_SET_PDEATHSIG = 1
_SECONDS_TO_DIE = 5

# Looked up ahead, because the dynamic loader is not safe to call between a fork and an exec.
_prctl = ctypes.CDLL(None, use_errno=True).prctl if sys.platform == "linux" else None


def die_with_parent() -> None:
    """Ask Linux to kill this process when its parent ends. Other systems have no such request.

    A parent that is killed runs no clean-up, so it cannot be left to end its children itself.
    """
    if _prctl is None:
        return
    if _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)) != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"prctl: {os.strerror(number)}")


def kill_all(processes: Iterable[psutil.Process]) -> None:
    """Send SIGKILL to each process that is still there, without waiting for it to end."""
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def kill_tree(pid: int) -> None:
    """Kill a process and all its descendants, without waiting for them to end."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        kill_all([root, *root.children(recursive=True)])


def kill_child(pid: int) -> None:
    """Kill a child of this process, and wait for it."""
    os.kill(pid, signal.SIGKILL)  # not through psutil, since /proc may hide the child
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while os.waitpid(pid, os.WNOHANG) == (0, 0) and time.monotonic() < deadline:
        time.sleep(0.002)


def kill_descendants() -> None:
    """Kill this process's descendants, and any that they start meanwhile, and wait for them."""
    while descendants := psutil.Process().children(recursive=True):
        kill_all(descendants)
        _, stuck = psutil.wait_procs(descendants, timeout=_SECONDS_TO_DIE)
        if stuck:
            # A process that survives SIGKILL is blocked in the system, perhaps for ever.
            return
