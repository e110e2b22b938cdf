"""Sparing a process that imports much, and soon ends, most of Python's search for garbage.

Nearly all that imports make stays alive. A lab's kernel, which may not have labproof, runs this
file's text, so it imports only the standard library.
"""

import atexit
import gc
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_NEW_OBJECTS_BETWEEN_SEARCHES = 100_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Search seldom meanwhile, and end quickly. With PyTorch this saves about two seconds."""
    atexit.register(skip_the_last_searches)
    thresholds = gc.get_threshold()
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_SEARCHES)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def skip_the_last_searches() -> None:
    """Call this as the process ends. It does nothing if a file is still open for writing.

    Such a file may be closed only by those searches, and would lose what is in its buffer.
    """
    gc.unfreeze()
    files = [each for each in gc.get_objects() if type(each) is io.FileIO and not each.closed]
    if not any(file.writable() and not _is_a_stream(file) for file in files):
        gc.freeze()


def _is_a_stream(file: io.FileIO) -> bool:
    """Python's three standard ones do not own their descriptors, and a copy has no name."""
    return not file.closefd or isinstance(file.name, int)


def end_kernel_quickly(shell: Any) -> None:
    """A kernel that ends searches again and again, for over 2 s if transformers is loaded.

    One search is enough, once the notebook's exit functions have run and its variables are gone.
    """

    @atexit.register
    def end_with_one_search() -> None:
        gc.freeze()
        shell.reset(new_session=False)
        gc.unfreeze()
        gc.collect()  # which closes the files that the variables held
        skip_the_last_searches()
