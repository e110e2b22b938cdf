"""What a proof records of a training run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def training_outputs(losses: Sequence[float], moved: ArrayLike) -> list[NDArray[Any]]:
    """Return a proof's two rows: the loss curve less its mean, and the weights' change.

    `moved` is how far training has moved each weight of the last layer.
    """
    curve = np.asarray(losses) - np.mean(losses)
    change = np.ravel(moved)
    # A proof's rows must be of one length.
    padded_curve = np.pad(curve, (0, len(change) - len(curve)))
    return [padded_curve, change]
