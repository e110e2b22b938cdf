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
from labproof.proof.verdict import Verdict

DIRECTIONS = 32
# A projection is close to a standard normal; one byte covers 4 deviations either side.
_STEP = 1 / 32
_MIDDLE = 127.5


def digest(proof: Proof, outputs: ArrayLike) -> bytes:
    """Return the digest of `outputs` for this proof: one byte for each direction and row."""
    if not np.isfinite(np.asarray(outputs, dtype=np.float64)).all():
        raise LabproofError(
            "The outputs hold NaN or infinity, so they prove nothing. "
            "Check the attention mask, or run again in fp32."
        )
    return np.rint(_project(proof, outputs)).astype(np.uint8).tobytes()


def distance(proof: Proof, outputs: ArrayLike) -> float:
    """Return how far the proof's worst row is from the same row of `outputs`.

    Equal rows give 0, unrelated ones about 1.4, and outputs of another shape infinity.
    """
    expected = _project(proof, outputs)
    if len(proof.digest) != expected.size:
        return math.inf
    claimed = np.frombuffer(proof.digest, dtype=np.uint8).reshape(expected.shape)
    steps_by_row = np.sqrt(np.mean((claimed - expected) ** 2, axis=1))
    return float(steps_by_row.max() * _STEP)


def compare(proof: Proof, recomputed: ArrayLike, tolerance: float) -> Verdict:
    """Return `verified` if the proof is within `tolerance` of `recomputed`, else `rejected`."""
    measured = distance(proof, recomputed)
    expected = f"outputs within {tolerance} of the grader's own, for the inputs in the proof"
    found = f"a measured distance of {measured:.3f}"
    if measured <= tolerance:
        return Verdict.verified("The recomputation agrees.", expected=expected, found=found)
    return Verdict.rejected(
        "The outputs are not what the model gives for these inputs.",
        expected=expected,
        found=found if math.isfinite(measured) else "outputs of another shape",
        next_step="run the lab again from the top, and hand in its proof unchanged",
    )


def _project(proof: Proof, outputs: ArrayLike) -> NDArray[np.float64]:
    """Return each row's projections, on the scale of a byte but not yet rounded."""
    rows = np.atleast_2d(np.asarray(outputs, dtype=np.float64))
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    unit_rows = rows / np.maximum(lengths, 1e-30)  # a row of zeros stays zeros
    projections = unit_rows @ _directions(proof, row_length=rows.shape[1])
    return np.asarray(np.clip(projections / _STEP + _MIDDLE, 0, 255))


def _directions(proof: Proof, row_length: int) -> NDArray[np.float64]:
    """Return a matrix of 1 and -1, with a column for each of this proof's directions."""
    names_and_values = []
    for name, value in sorted(proof.inputs.items()):
        names_and_values += [name, value]
    seed = proof.who.seed("digest", proof.lab, proof.drawn, *names_and_values)
    # SHAKE, not NumPy's generator, whose stream may change between versions.
    stream = hashlib.shake_256(seed).digest(row_length * DIRECTIONS)
    is_odd = np.frombuffer(stream, dtype=np.uint8) % 2 == 1
    return np.where(is_odd, 1.0, -1.0).reshape(row_length, DIRECTIONS)
