"""A short digest of model outputs that, unlike a hash, moves little when they move little.

Each output row is scaled to length 1 and projected on random directions. The root mean square
difference between two rows' projections estimates the distance between the rows. The directions
are drawn from the student's id and inputs, so a digest fits no other student or input.
"""

import hashlib
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labproof.errors import LabproofError
from labproof.proof.record import Proof
from labproof.proof.verdict import Outcome, Verdict

DIRECTIONS = 32
# A projection is close to a standard normal; one byte covers 4 deviations either side.
_STEP = 1 / 32
_MIDDLE = 127.5


def digest(proof: Proof, outputs: ArrayLike) -> bytes:
    """One byte for each direction and row."""
    if not np.isfinite(np.asarray(outputs, dtype=np.float64)).all():
        raise LabproofError(
            "The outputs hold NaN or infinity, so they prove nothing. "
            "Check the attention mask, or run again in fp32."
        )
    return np.rint(_project(proof, outputs)).astype(np.uint8).tobytes()


def distance(proof: Proof, outputs: ArrayLike) -> float:
    """How far the proof's worst row is from `outputs`: 0 is the same, about 1.4 is unrelated."""
    expected = _project(proof, outputs)
    if len(proof.digest) != expected.size:
        return math.inf
    claimed = np.frombuffer(proof.digest, dtype=np.uint8).reshape(expected.shape)
    return float(np.sqrt(np.mean((claimed - expected) ** 2, axis=1)).max() * _STEP)


def compare(proof: Proof, recomputed: ArrayLike, tolerance: float) -> Verdict:
    measured = distance(proof, recomputed)
    expected = f"outputs within {tolerance} of the grader's own, for the inputs in the proof"
    found = f"a measured distance of {measured:.3f}"
    if measured <= tolerance:
        return Verdict(Outcome.VERIFIED, "The recomputation agrees.", expected, found, "nothing")
    return Verdict.rejected(
        "The outputs are not what the model gives for these inputs.",
        expected=expected,
        found=found if math.isfinite(measured) else "outputs of another shape",
        next_step="run the lab again from the top, and hand in its proof unchanged",
    )


def _project(proof: Proof, outputs: ArrayLike) -> NDArray[np.float64]:
    rows = np.atleast_2d(np.asarray(outputs, dtype=np.float64))
    rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    inputs = [part for pair in sorted(proof.inputs.items()) for part in pair]
    seed = proof.who.seed("digest", proof.lab, proof.drawn, *inputs)
    # SHAKE, not NumPy's generator, whose stream may change between versions.
    stream = hashlib.shake_256(seed).digest(rows.shape[1] * DIRECTIONS)
    signs = (np.frombuffer(stream, dtype=np.uint8) & 1).reshape(-1, DIRECTIONS) * 2.0 - 1.0
    return np.asarray(np.clip(rows @ signs / _STEP + _MIDDLE, 0, 255))
