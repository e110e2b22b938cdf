"""Lab `tpu`: sharded training over a mesh of devices on several workers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from labproof.lesson.claims import within
from labproof.lesson.drawn_numbers import drawn_array
from labproof.lesson.lab import Lab, Speed
from labproof.lesson.training import training_outputs
from labproof.proof.digest import compare
from labproof.proof.identity import Identity
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

__all__ = ["LAB", "Drawn", "drawn_for", "proof_inputs", "proof_outputs"]

TOLERANCE = 0.03


@dataclass(frozen=True)
class Drawn:
    seed: str
    model_shards: int  # the mesh's second axis; 16 devices in all
    width: int  # of the homework's model
    layers: int

    def __str__(self) -> str:
        return f"seed {self.seed}, mesh {16 // self.model_shards} by {self.model_shards}"


def drawn_for(who: Identity) -> Drawn:
    return Drawn(
        str(who.draw("tpu seed", range(10**9))),
        who.draw("tpu mesh", (2, 4, 8)),
        who.draw("tpu width", range(1024, 4097, 128)),
        who.draw("tpu layers", range(8, 33)),
    )


def proof_inputs(steps: object) -> dict[str, str]:
    return {"steps": str(within("steps", steps, range(2, 65)))}


def proof_outputs(seed: str, run: Mapping[str, Any]) -> Any:
    from labproof.labs.tpu.model import first_params

    moved = np.asarray(run["head"]) - first_params(drawn_array, seed)["head"]
    return training_outputs(run["losses"], moved)


@cache
def _step() -> Any:
    import jax

    jax.config.update("jax_platforms", "cpu")
    import optax

    from labproof.labs.tpu.model import loss_of, new_optimiser

    def step(params: Any, state: Any, tokens: Any) -> Any:
        loss, gradients = jax.value_and_grad(loss_of)(params, tokens)
        updates, state = new_optimiser().update(gradients, state)
        return optax.apply_updates(params, updates), state, loss

    return jax.jit(step)


def _recompute(proof: Proof) -> Verdict:
    steps, seed = (
        int(proof_inputs(proof.inputs.get("steps", ""))["steps"]),
        drawn_for(proof.who).seed,
    )
    step = _step()
    from labproof.labs.tpu.model import batch_of, first_params, new_optimiser

    params, losses = first_params(drawn_array, seed), []
    state = new_optimiser().init(params)
    for number in range(steps):
        params, state, loss = step(params, state, batch_of(drawn_array, seed, number))
        losses.append(float(loss))
    return compare(
        proof, proof_outputs(seed, {"head": params["head"], "losses": losses}), TOLERANCE
    )


LAB = Lab(
    "tpu",
    lambda who: str(drawn_for(who)),
    _recompute,
    homework="tpu",
    week=5,
    title="TPU: one program on sixteen chips",
    minutes=50,
    speed=Speed("step_ms", "time for one step (ms)"),
)
