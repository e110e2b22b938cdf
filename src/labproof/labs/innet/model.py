"""A small GPT over characters, as a list of stages. Stored proofs depend on every number here."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from labproof.labs.innet.sizes import ALPHABET, BATCH, LENGTH, STAGES, WIDTH
from labproof.lesson.drawn_numbers import drawn_array
from labproof.lesson.drawn_sentences import drawn_sentence
from labproof.proof.identity import Identity

_HEADS = 2
_RATE, _DECAYS = 0.01, (0.9, 0.99)
_EPSILON = 1e-4  # a smaller one would blow rounding errors up


def batch_of(seed: str, step: int) -> NDArray[np.uint8]:
    """The starts of drawn sentences, with one character more than the model reads."""
    writers = (Identity(f"{seed} {step} {row}") for row in range(BATCH))
    texts = (drawn_sentence(writer).lower().ljust(LENGTH + 1)[: LENGTH + 1] for writer in writers)
    return np.array([[ALPHABET.index(letter) for letter in text] for text in texts], np.uint8)


class Part:
    """Some stages in a row, with Adam. All its weights are one flat array."""

    def __init__(self, seed: str, stages: Iterable[str] = STAGES) -> None:
        self.stages = list(stages)
        self._shapes = [(s, name, shape) for s in self.stages for name, shape in STAGES[s].items()]
        first = (
            drawn_array(f"{seed} {s} {n}", *shape) / shape[0] ** 0.5 for s, n, shape in self._shapes
        )
        self.weights = torch.tensor(
            np.concatenate([each.ravel() for each in first])
        ).requires_grad_()
        self._moments, self._steps = torch.zeros(2, len(self.weights)), 0

    def forward(self, x: Any, tokens: NDArray[np.uint8]) -> Any:
        """The activations for the next stage, or after the last stage the loss."""
        ids = torch.tensor(tokens, dtype=torch.long)
        pieces = torch.split(self.weights, [rows * columns for *_, (rows, columns) in self._shapes])
        held = {
            (s, n): piece.view(shape)
            for (s, n, shape), piece in zip(self._shapes, pieces, strict=True)
        }
        for stage in self.stages:
            w = {name: held[stage, name] for name in STAGES[stage]}
            if stage == "embed":
                x = w["letters"][ids[:, :-1]] + w["positions"]
            elif stage == "head":
                logits = (_normed(x) @ w["head"]).flatten(0, 1)
                x = torch.nn.functional.cross_entropy(logits, ids[:, 1:].flatten())
            else:
                x = _block(x, w)
        return x

    def take_gradient(self) -> NDArray[np.float32]:
        gradient, self.weights.grad = self.weights.grad, None
        assert gradient is not None
        return gradient.numpy()

    def update(self, gradient: NDArray[Any]) -> None:
        """Adam, written out: torch.optim takes seconds to import, in each process."""
        self._steps += 1
        given = torch.tensor(gradient, dtype=torch.float32)
        for moment, new, decay in zip(self._moments, (given, given**2), _DECAYS, strict=True):
            moment.lerp_(new, 1 - decay)
        mean, square = (
            m / (1 - d**self._steps) for m, d in zip(self._moments, _DECAYS, strict=True)
        )
        self.weights.data -= _RATE * mean / (square.sqrt() + _EPSILON)

    @property
    def bytes_held(self) -> int:
        """The weights, their gradient and Adam's two moments."""
        return 2 * self.weights.nbytes + self._moments.nbytes

    def head(self) -> list[float]:
        return self.weights[-WIDTH * len(ALPHABET) :].tolist() if "head" in self.stages else []


def _normed(x: Any) -> Any:
    return torch.nn.functional.layer_norm(x, (WIDTH,))


def _block(x: Any, w: dict[str, Any]) -> Any:
    q, k, v = (_normed(x) @ w["qkv"]).view(len(x), LENGTH, 3, _HEADS, -1).permute(2, 0, 3, 1, 4)
    seen = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = x + seen.transpose(1, 2).flatten(2) @ w["mix"]
    return x + torch.nn.functional.gelu(_normed(x) @ w["up"]) @ w["down"]


def train_alone(seed: str, steps: int) -> dict[str, Any]:
    """In this process, with no network."""
    model, losses = Part(seed), []
    with torch.enable_grad():
        for step in range(steps):
            loss = model.forward(None, batch_of(seed, step))
            loss.backward()
            model.update(model.take_gradient())
            losses.append(loss.item())
    return {"losses": losses, "head": model.head(), "bytes_held": model.bytes_held}
