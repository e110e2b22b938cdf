"""Sparing a command that imports much, and soon ends, most of Python's search for garbage."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS_BETWEEN_SEARCHES = 100_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Search seldom meanwhile, and not at all when the process ends.

    Nearly all that imports make stays alive, so with PyTorch this saves about two seconds. Use it
    only in a command that closes its own files and databases.
    """
    atexit.register(gc.freeze)
    thresholds = gc.get_threshold()
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_SEARCHES)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
