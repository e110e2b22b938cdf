"""Lab `innet`: training with computation on routers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from labproof.labs.innet.setting import STEPS
from labproof.lesson.claims import within
from labproof.lesson.lab import Lab, Speed
from labproof.lesson.training import training_outputs
from labproof.proof.digest import compare
from labproof.proof.identity import Identity
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

__all__ = ["LAB", "Topology", "drawn_seed", "drawn_topology", "proof_outputs"]

TOLERANCE = 0.03


@dataclass(frozen=True)
class Topology:
    """For the homework: racks of workers, a switch on each rack, and one switch above those."""

    racks: int
    workers_per_rack: int
    values: int  # in a gradient
    bits: int


def drawn_topology(who: Identity) -> Topology:
    return Topology(
        who.draw("innet racks", range(2, 9)),
        who.draw("innet workers", range(3, 17)),
        who.draw("innet values", range(10**7, 10**9, 10**7)),
        who.draw("innet bits", (8, 16, 32)),
    )


def drawn_seed(who: Identity) -> str:
    return str(who.draw("innet seed", range(10**9)))


def proof_outputs(seed: str, losses: Sequence[float], head: Sequence[float]) -> Any:
    from labproof.labs.innet.model import Part

    return training_outputs(losses, np.subtract(head, Part(seed, ["head"]).head()))


def _recompute(proof: Proof) -> Verdict:
    steps, seed = within("steps", proof.inputs.get("steps", ""), STEPS), drawn_seed(proof.who)
    from labproof.labs.innet.model import train_alone

    run = train_alone(seed, steps)
    return compare(proof, proof_outputs(seed, run["losses"], run["head"]), TOLERANCE)


LAB = Lab(
    "innet",
    lambda who: f"seed {drawn_seed(who)}",
    _recompute,
    homework="innet",
    week=8,
    title="In the network: training on routers",
    minutes=60,
    speed=Speed("step_ms", "time for one step (ms)"),
)
