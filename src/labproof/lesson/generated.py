"""Making one generated case, and showing it."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from labproof.system import judge_hook

Inputs = Callable[[np.random.Generator, int], Any]

LARGEST_SIZE = 10
_LONGEST_SHOWN = 1000


def generated_arguments(inputs: Inputs, seed: str, size: int) -> tuple[Any, ...]:
    """Return one case. A fault in `inputs` is the author's, so the judge gives no score for it."""
    digest = hashlib.sha256(seed.encode(errors="replace")).digest()
    # NumPy takes a list of these numbers to the same effect, in five times as long.
    rng = np.random.default_rng(np.frombuffer(digest, np.uint8).astype(np.uint32))
    try:
        drawn = inputs(rng, size)
    except Exception as error:
        if judge := judge_hook.judge:
            raise judge.refuse(f"could not generate its inputs ({error!r:.200})") from error
        raise
    return drawn if type(drawn) is tuple else (drawn,)


def shown(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
