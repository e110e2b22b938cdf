"""One process's stage of a pipeline that trains GPT-2: its layers, its messages and its clock."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from labproof.labs.split.gpt2 import LAYERS, WIDTH, Gpt2
from labproof.labs.split.schedules import Orders, Pass, all_passes
from labproof.labs.split.timeline import Span

_TOKENS = 32  # in a micro-batch


class Stage:
    """Messages go through the host's memory, by Gloo, on GPUs too.

    NCCL has no tags and keeps a pair's messages in one queue, so some right schedules would hang.
    """

    def __init__(self, model: Gpt2) -> None:
        self._model = model
        self._rank = dist.get_rank()
        world = dist.get_world_size()
        self._group = dist.new_group(backend="gloo")
        self._sends: list[Any] = []
        self._spans: list[Span] = []
        self.is_last = self._rank == world - 1
        self.layers = [model.layer(n) for n in range(LAYERS) if n * world // LAYERS == self._rank]
        for layer in self.layers:
            for weight, bias in layer.values():
                weight.requires_grad_()
                bias.requires_grad_()

    def receive_activations(self, number: int) -> Tensor:
        """Wait for a micro-batch from the stage before. The first stage embeds its tokens."""
        if self._rank == 0:
            return self._model.embed(self._ids(number)[:-1])
        return self._receive(self._rank - 1, number)

    def receive_gradient(self, number: int) -> Tensor | None:
        """Wait for the gradient of this stage's output. The last one's loss needs none."""
        return None if self.is_last else self._receive(self._rank + 1, number)

    def send_activations(self, activations: Tensor, number: int) -> None:
        """Start to send to the next stage, if there is one, and return at once."""
        if not self.is_last:
            self._send(activations, self._rank + 1, number)

    def send_gradient(self, gradient: Tensor, number: int) -> None:
        """Start to send to the stage before, if there is one, and return at once."""
        if self._rank > 0:
            self._send(gradient, self._rank - 1, number)

    def loss(self, x: Tensor, number: int) -> Tensor:
        """Return the loss on the token that follows a micro-batch, from the last layer's output."""
        return torch.nn.functional.cross_entropy(self._model.logits(x), self._ids(number)[-1])

    @contextmanager
    def busy(self, kind: str, number: int) -> Iterator[None]:
        """Time the pass in a `with` block, on a clock that all processes of a machine share."""
        start = time.perf_counter()
        yield
        if self._model.device != "cpu":
            torch.cuda.synchronize()
        self._spans.append(Span(kind, number, start, time.perf_counter()))

    def timed_step(self, run_stage: "RunStage", order: Sequence[Pass]) -> list[Span]:
        """Start a step together with the other stages, and return when this one worked."""
        self._spans = []
        dist.barrier(self._group)
        run_stage(self, order)
        while self._sends:
            self._sends.pop().wait()
        return self._spans

    def _ids(self, number: int) -> Tensor:
        """Return a micro-batch's tokens and the one after. Any will do, as only time is taken."""
        return number + torch.arange(_TOKENS + 1, device=self._model.device)

    def _receive(self, source: int, number: int) -> Tensor:
        message = torch.empty(_TOKENS, WIDTH)
        dist.recv(message, source, self._group, tag=number)
        return message.to(self._model.device)

    def _send(self, values: Tensor, target: int, number: int) -> None:
        message = values.detach().cpu().contiguous()
        self._sends.append(dist.isend(message, target, self._group, tag=number))


# It does the passes of one stage, in the order given.
RunStage = Callable[[Stage, Sequence[Pass]], object]


def time_steps(
    model: Gpt2, run_stage: RunStage, schedules: Mapping[int, Orders]
) -> dict[int, list[Span]]:
    """Do this process's part of a step for each schedule, and return its passes in each."""
    stage = Stage(model)
    rank = dist.get_rank()
    stage.timed_step(run_stage, all_passes(1))  # warms up, and makes room for the gradients
    return {count: stage.timed_step(run_stage, orders[rank]) for count, orders in schedules.items()}
