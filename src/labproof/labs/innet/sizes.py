"""The model's sizes, and the lab's formulas for memory and traffic."""

import math

from labproof.errors import LabproofError

__all__ = ["GRADIENT_VALUES", "link_bytes", "place_stages", "zero_bytes"]

ALPHABET = " .0123456789abcdefghijklmnopqrstuvwxyz"
BATCH = 24
LENGTH = 32
WIDTH = 32
FLOAT_BYTES = 4
_BLOCK = {
    "qkv": (WIDTH, 3 * WIDTH),
    "mix": (WIDTH, WIDTH),
    "up": (WIDTH, 4 * WIDTH),
    "down": (4 * WIDTH, WIDTH),
}
# The shape of each matrix, by stage.
STAGES = {
    "embed": {"letters": (len(ALPHABET), WIDTH), "positions": (LENGTH, WIDTH)},
    "block 0": _BLOCK,
    "block 1": _BLOCK,
    "block 2": _BLOCK,
    "head": {"head": (WIDTH, len(ALPHABET))},
}
_WEIGHTS = {stage: sum(map(math.prod, shapes.values())) for stage, shapes in STAGES.items()}
GRADIENT_VALUES = sum(_WEIGHTS.values())
_TRAINING_BYTES = 4 * FLOAT_BYTES  # for a weight: itself, its gradient and Adam's two moments


def place_stages(budget_kib: int) -> list[list[str]]:
    """Return each router's stages. A router takes stages in order until the next would not fit."""
    budget = budget_kib * 1024
    needs = {stage: _TRAINING_BYTES * weights for stage, weights in _WEIGHTS.items()}
    routers: list[list[str]] = []
    free = 0
    for stage, need in needs.items():
        if need > budget:
            least_kib = math.ceil(max(needs.values()) / 1024)
            raise LabproofError(
                f"A router of {budget_kib} KiB cannot hold {stage}. Give {least_kib} or more."
            )
        if need > free:
            routers.append([])
            free = budget
        routers[-1].append(stage)
        free -= need
    return routers


def link_bytes(
    method: str, workers: int = 1, bits: int = 32, values: int = GRADIENT_VALUES
) -> float:
    """Return what the busiest link carries in one step, both ways together, without headers."""
    gradient = values * bits / 8
    activations = FLOAT_BYTES * BATCH * LENGTH * WIDTH
    by_method = {
        "switch": 2 * gradient,
        "ring": 4 * gradient * (workers - 1) / workers,
        "server": 2 * gradient * workers,
        "path": 2 * activations,  # they go one way, and their gradients come back
    }
    return by_method[method]


def zero_bytes(stage: int, workers: int, values: int = GRADIENT_VALUES) -> float:
    """Return the memory that one worker needs at a stage of ZeRO, as its authors count it."""
    adam_state = 12 / workers if stage >= 1 else 12
    gradient = 2 / workers if stage >= 2 else 2
    weight = 2 / workers if stage >= 3 else 2
    return values * (adam_state + gradient + weight)
