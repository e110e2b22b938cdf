"""What each process of an experiment does."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from labproof.labs.innet.fixed_point import exponent_of, quantise, scale_for
from labproof.labs.innet.messages import Messenger
from labproof.labs.innet.model import ModelPart, batch_of
from labproof.labs.innet.network import Port
from labproof.labs.innet.reports import NodeReport
from labproof.labs.innet.setting import Setting
from labproof.labs.innet.sizes import BATCH, FLOAT_BYTES, LENGTH, WIDTH, place_stages
from labproof.labs.innet.summing import (
    AllReduce,
    Operation,
    ParameterServer,
    RingWorker,
    ServerWorker,
    Switch,
    SwitchWorker,
)

_TOKEN_BYTES = BATCH * (LENGTH + 1)
_FIRST_ROUTER = 1  # the host is node 0
_ALL_REDUCES: dict[str, Callable[[Port, Setting], AllReduce]] = {
    "switch": SwitchWorker,
    "server": ServerWorker,
    "ring": RingWorker,
}


@dataclass(frozen=True)
class Finished:
    """A node that has its results. Others may still need its answers to their packets."""

    report: NodeReport
    handle_packet: Callable[[], None]


@dataclass(frozen=True)
class Node:
    number: int
    name: str
    role: Callable[[Port, Setting], Finished]
    is_router: bool = False


def nodes_of(setting: Setting) -> list[Node]:
    """Return the nodes of an experiment, in the order of their numbers."""
    if setting.method == "path":
        nodes = [Node(0, "host", _host)]
        for number, _ in enumerate(place_stages(setting.router_kib), _FIRST_ROUTER):
            nodes.append(Node(number, f"router {number}", _router, is_router=True))
        return nodes
    nodes = [Node(number, f"worker {number}", _worker) for number in range(setting.workers)]
    if setting.method == "switch":
        nodes.append(Node(setting.hub, "switch", _switch, is_router=True))
    elif setting.method == "server":
        nodes.append(Node(setting.hub, "server", _server))
    return nodes


def _worker(port: Port, setting: Setting) -> Finished:
    """Train the whole model on a part of each batch, with the mean of all workers' gradients."""
    network = _ALL_REDUCES[setting.method](port, setting)
    model = ModelPart(setting.seed)
    losses = []
    step_ms = []
    sums = hashlib.sha256()
    for step in range(setting.steps):
        start = time.perf_counter()
        own_rows = batch_of(setting.seed, step)[port.node :: setting.workers]
        loss, gradient = model.loss_and_gradient(own_rows)

        own_exponent = np.array([exponent_of(gradient)], setting.dtype)
        (exponent,) = network.reduce(own_exponent, Operation.MAX)
        scale = scale_for(int(exponent), setting.bits, setting.workers)
        total = network.reduce(quantise(gradient, scale, setting.bits), Operation.SUM)
        model.update(total / scale / setting.workers)

        sums.update(total.tobytes())
        losses.append(loss)
        step_ms.append(1000 * (time.perf_counter() - start))
    report = NodeReport(
        losses=losses,
        step_ms=step_ms,
        sums=sums.hexdigest(),
        head=model.head(),
        bytes_held=model.bytes_held,
    )
    return Finished(report, network.handle_packet)


def _switch(port: Port, setting: Setting) -> Finished:
    """A switch knows nothing of steps. All its work is to handle packets."""
    return Finished(NodeReport(bytes_held=Switch.BYTES_HELD), Switch(port, setting).handle_packet)


def _server(port: Port, setting: Setting) -> Finished:
    server = ParameterServer(port, setting)
    for _ in range(setting.steps):
        server.serve(Operation.MAX)  # of the exponents
        server.serve(Operation.SUM)  # of the gradients
    return Finished(NodeReport(bytes_held=server.bytes_held), server.handle_packet)


def _host(port: Port, setting: Setting) -> Finished:
    """Send each batch down the path, and wait for its loss. The host has no weights."""
    network = Messenger(port)
    losses = []
    step_ms = []
    for step in range(setting.steps):
        start = time.perf_counter()
        network.send(_FIRST_ROUTER, batch_of(setting.seed, step).tobytes())
        losses.append(np.frombuffer(network.receive(_FIRST_ROUTER), np.float32).item())
        step_ms.append(1000 * (time.perf_counter() - start))
    return Finished(NodeReport(losses=losses, step_ms=step_ms, bytes_held=0), network.handle_packet)


def _router(port: Port, setting: Setting) -> Finished:
    """Train this router's stages of the model."""
    network = Messenger(port)
    stages = place_stages(setting.router_kib)[port.node - _FIRST_ROUTER]
    part = ModelPart(setting.seed, stages)
    for _ in range(setting.steps):
        _router_step(part, network, previous=port.node - 1, following=port.node + 1)
    return Finished(NodeReport(bytes_held=part.bytes_held, head=part.head()), network.handle_packet)


def _router_step(part: ModelPart, network: Messenger, previous: int, following: int) -> None:
    """Send on the tokens and the activations, then send back the loss and the gradient.

    The first router gets no activations, and so it has no gradient to send back.
    """
    message = network.receive(previous)
    token_bytes = message[:_TOKEN_BYTES]
    tokens = np.frombuffer(token_bytes, np.uint8).reshape(BATCH, LENGTH + 1)
    inputs = _activations(message[_TOKEN_BYTES:]).requires_grad_()
    outputs = part.forward(inputs, tokens)
    if part.is_last:
        loss_bytes = _as_bytes(outputs)
        torch.autograd.backward(outputs)
    else:
        network.send(following, token_bytes + _as_bytes(outputs))
        answer = network.receive(following)
        loss_bytes = answer[:FLOAT_BYTES]
        torch.autograd.backward(outputs, _activations(answer[FLOAT_BYTES:]))
    part.update(part.take_gradient())
    gradient_bytes = b"" if inputs.grad is None else _as_bytes(inputs.grad)
    network.send(previous, loss_bytes + gradient_bytes)


def _activations(data: bytes) -> torch.Tensor:
    return torch.tensor(np.frombuffer(data, np.float32).reshape(-1, LENGTH, WIDTH))


def _as_bytes(tensor: torch.Tensor) -> bytes:
    return tensor.detach().numpy().tobytes()
