"""Numbers that are the same on every machine and in every release, which proofs depend on."""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray


def drawn_array(seed: str, *shape: int) -> NDArray[np.float32]:
    """Multiples of 1/128 from -1 to 1. SHAKE, since NumPy's generators may change."""
    stream = hashlib.shake_256(seed.encode()).digest(math.prod(shape))
    return np.frombuffer(stream, dtype=np.int8).reshape(shape).astype(np.float32) * np.float32(
        1 / 128
    )
