"""Locks on files. One excludes other threads and other processes, and a kill releases it."""

import math
from pathlib import Path
from typing import IO, TypeAlias

import portalocker

FileLock: TypeAlias = portalocker.Lock[IO[str]]
LockIsHeld = portalocker.AlreadyLocked

_SECONDS_BETWEEN_TRIES = 0.05


def file_lock(path: Path, wait_seconds: float = math.inf) -> FileLock:
    """Return a lock for a `with` block, which raises `LockIsHeld` after `wait_seconds`.

    On Unix it is `flock`, as in every release, so two releases exclude each other.
    """
    return portalocker.Lock(path, timeout=wait_seconds, check_interval=_SECONDS_BETWEEN_TRIES)
