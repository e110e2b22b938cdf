"""What a proof records of a training run."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def training_outputs(losses: Sequence[float], moved: Any) -> list[Any]:
    """The shape of the loss curve, and how training moved the last layer's weights."""
    curve, change = np.asarray(losses) - np.mean(losses), np.ravel(moved)
    return [np.pad(curve, (0, len(change) - len(curve))), change]
