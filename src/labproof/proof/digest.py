"""A short digest of model outputs that, unlike a hash, moves little when they move little.

Each output row is scaled to length 1 and projected on random directions. The root mean square
difference between two rows' projections estimates the distance between the rows. The directions
are drawn from the student's id and inputs, so a digest fits no other student or input. The length
that each row had, its size, is kept beside the digest.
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


def sizes(outputs: ArrayLike) -> tuple[float, ...]:
    """Return the length of each row, rounded to float32 as a block holds it."""
    lengths = np.linalg.norm(_rows(outputs), axis=1).ravel()
    return tuple(np.minimum(lengths, np.finfo(np.float32).max).astype(np.float32).tolist())


def distance(proof: Proof, outputs: ArrayLike) -> float:
    """Return how far the direction of the proof's worst row is from the same row of `outputs`.

    Equal rows give 0, unrelated ones about 1.4, and outputs of another shape infinity.
    """
    expected = _project(proof, outputs)
    if len(proof.digest) != expected.size:
        return math.inf
    if _are_single_numbers(outputs):
        expected = np.rint(expected)  # so that a right sign gives 0, and any tolerance can be met
    claimed = np.frombuffer(proof.digest, dtype=np.uint8).reshape(expected.shape)
    steps_by_row = np.sqrt(np.mean((claimed - expected) ** 2, axis=1))
    return float(steps_by_row.max() * _STEP)


def compare(
    proof: Proof, recomputed: ArrayLike, tolerance: float, *, check_size: bool | None = None
) -> Verdict:
    """Return `verified` if each row of the proof is within `tolerance` of `recomputed`'s.

    Rows that point another way are rejected. So are rows of another size if `check_size` is true,
    and if it is false their size does not count. Left out, it is true for a single number, and a
    longer row of another size goes to review.
    """
    expected = f"outputs within {tolerance} of the grader's own, for the inputs in the proof"
    measured = distance(proof, recomputed)
    found = f"a measured distance of {measured:.3f}"
    has_other_rows = bool(proof.sizes) and len(proof.sizes) != len(sizes(recomputed))
    if has_other_rows or math.isinf(measured):
        return _wrong_outputs(expected, "outputs of another shape")
    if not measured <= tolerance:  # nor is NaN
        return _wrong_outputs(expected, found)

    if check_size is not False and (
        refusal := _refuse_size(proof, recomputed, tolerance, check_size)
    ):
        return refusal
    return Verdict.verified("The recomputation agrees.", expected=expected, found=found)


def _refuse_size(
    proof: Proof, recomputed: ArrayLike, tolerance: float, check_size: bool | None
) -> Verdict | None:
    """Return the verdict on rows that point the right way, or None if no size is amiss."""
    if not proof.sizes:
        # The direction of a long row is proof of the work. That of one number is only its sign.
        if not _are_single_numbers(recomputed):
            return None
        return Verdict.review(
            "The proof holds only the sign of its output.",
            expected="a block of format 2, which holds the number itself",
            found="a block of format 1",
            next_step="upgrade labproof and run the lab again",
        )

    pairs = zip(proof.sizes, sizes(recomputed), strict=True)
    wrong = [
        (claimed, right) for claimed, right in pairs if abs(claimed - right) > tolerance * right
    ]
    if not wrong:
        return None
    claimed, right = wrong[0]
    expected = f"outputs whose size is within a share of {tolerance} of the grader's own"
    found = f"a measured {claimed / right:.7g} times that size" if right else "a size above 0"
    if check_size or _are_single_numbers(recomputed):
        return _wrong_outputs(expected, found)
    # Labs were once told that only direction counts, and an honest proof of one may be scaled.
    return Verdict.review(
        "The outputs point the right way, but are of another size.",
        expected=expected,
        found=found,
        next_step="look for a missing or extra factor. The lab's author can settle such cases by "
        "giving `compare` check_size=True or check_size=False",
    )


def _wrong_outputs(expected: str, found: str) -> Verdict:
    return Verdict.rejected(
        "The outputs are not what the model gives for these inputs.",
        expected=expected,
        found=found,
        next_step="run the lab again from the top, and hand in its proof unchanged",
    )


def _rows(outputs: ArrayLike) -> NDArray[np.float64]:
    return np.atleast_2d(np.asarray(outputs, dtype=np.float64))


def _are_single_numbers(outputs: ArrayLike) -> bool:
    return bool(_rows(outputs).shape[1] == 1)


def _project(proof: Proof, outputs: ArrayLike) -> NDArray[np.float64]:
    """Return each row's projections, on the scale of a byte but not yet rounded."""
    rows = _rows(outputs)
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
