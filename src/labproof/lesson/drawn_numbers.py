"""Numbers that are the same on every machine and in every release, which proofs depend on.

Lab `tpu` sends this module to its workers, so it must import nothing of labproof.
"""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray


def drawn_array(seed: str, *shape: int) -> NDArray[np.float32]:
    """Return an array that depends only on `seed`, of multiples of 1/128 from -1 to 1."""
    # A hash, because NumPy's random generators may change between its releases.
    stream = hashlib.shake_256(seed.encode()).digest(math.prod(shape))
    whole_numbers = np.frombuffer(stream, dtype=np.int8).reshape(shape)
    return whole_numbers.astype(np.float32) * np.float32(1 / 128)
