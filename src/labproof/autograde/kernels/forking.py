"""Running a function in a forked child."""

import os
import sys
import traceback
from collections.abc import Callable


def fork(work: Callable[[], object]) -> int:
    """Run `work` in a child, and return its id. The child never returns into the caller's code."""
    child = os.fork()
    if child != 0:
        return child
    status = 1
    try:
        work()
        status = 0
    except (EOFError, ConnectionError):
        pass  # the grader has gone, so there is nobody to tell
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def reseed() -> None:
    """Give NumPy and PyTorch new seeds, which all forks would share. Python reseeds `random`."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()
