"""The grader's own run of lab `tpu`: the same training, on one CPU device."""

from typing import Any

import jax
import optax

from labproof.labs.tpu.model import Params, batch_of, first_params, loss_of, new_optimiser
from labproof.lesson.drawn_numbers import drawn_array


def train_on_one_device(seed: str, steps: int) -> dict[str, Any]:
    """Train, and return the `losses` of all steps and the last layer's weights, `head`."""
    jax.config.update("jax_platforms", "cpu")
    params = first_params(drawn_array, seed)
    state = new_optimiser().init(params)
    losses = []
    for number in range(steps):
        params, state, loss = _compiled_step(params, state, batch_of(drawn_array, seed, number))
        losses.append(float(loss))
    return {"losses": losses, "head": params["head"]}


def _step(
    params: Params, state: optax.OptState, tokens: jax.Array
) -> tuple[Params, optax.OptState, jax.Array]:
    loss, gradients = jax.value_and_grad(loss_of)(params, tokens)
    updates, state = new_optimiser().update(gradients, state)
    return optax.apply_updates(params, updates), state, loss


_compiled_step = jax.jit(_step)
