"""Which layers llama.cpp puts where, what that takes on each device, and how fast it can be."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labproof.errors import LabproofError
from labproof.labs.split.gguf_file import Sizes
from labproof.lesson.cost import Link, Roofline

__all__ = ["Device", "Plan", "assign", "plan", "tensor_split_speeds"]

CPU = -1  # in place of a device's number
_CONTEXT_STEP = 256  # llama.cpp rounds the context up to this
_BATCH = 512  # prompt tokens that it works on at once
_FLOPS_PER_WEIGHT = 2  # for each token: a multiplication and an addition
_ACTIVATION_BYTES = 4
_HOST = Roofline(flops_per_second=5e11, bytes_per_second=5e10)
_LINK = Link(latency_seconds=2e-5, bytes_per_second=1e10)


class Speeds(NamedTuple):
    """Tokens a second, at best."""

    prompt: float
    generation: float


@dataclass(frozen=True)
class Device:
    name: str
    memory_gib: float
    speed: Roofline


@dataclass(frozen=True)
class Plan:
    """A model split by layers. Printing it gives advice, llama.cpp's flags and a table."""

    model: Sizes
    context: int
    devices: Sequence[Device]
    places: tuple[int, ...]  # the device of each layer, and last of the output layer
    host: Roofline = _HOST
    link: Link = _LINK

    def weight_bytes(self, device: int) -> int:
        """Return the size of the weights on a device. The CPU always has the embedding."""
        layer_bytes = self._total(self.model.weight_bytes, device)
        if device == CPU:
            return layer_bytes + self.model.input_bytes
        return layer_bytes

    def cache_bytes(self, device: int) -> int:
        """Return the size of the key and value cache on a device."""
        return _padded(self.context) * self._total(self.model.cache_bytes_per_token, device)

    @property
    def shares(self) -> list[int]:
        """How many layers each device has, which is what `--tensor-split` takes."""
        return [self.places.count(number) for number in range(len(self.devices))]

    @property
    def command(self) -> str:
        """The command line that makes llama.cpp follow this plan."""
        server = (
            f"llama-server -m MODEL --ctx-size {self.context} --fit off "
            f"--n-gpu-layers {sum(self.shares)}"
        )
        used = [number for number, share in enumerate(self.shares) if share]
        if not used:
            return f"{server} --split-mode none"
        if len(used) == 1:
            return f"CUDA_VISIBLE_DEVICES={used[0]} {server} --split-mode none"
        return f"{server} --split-mode layer --tensor-split {','.join(map(str, self.shares))}"

    def speeds(self) -> Speeds:
        """Return the modelled speeds. The devices take turns, and hand the activations on."""
        turns = [device for device, _ in itertools.groupby(self.places)]

        def milliseconds(tokens: int) -> float:
            work_ms = sum(self._turn_ms(device, tokens) for device in turns)
            hand_over_ms = self.link.modelled_ms(_ACTIVATION_BYTES * tokens * self.model.width)
            return work_ms + (len(turns) - 1) * hand_over_ms

        return _speeds(milliseconds)

    def __str__(self) -> str:
        speeds = self.speeds()
        lines = [
            self._advice(),
            self.command,
            f"{'':14}{'layers':>16}{'weights':>12}{'cache':>12}",
            self._row("CPU", CPU),
            *(self._row(device.name, number) for number, device in enumerate(self.devices)),
            f"At best {speeds.prompt:,.0f} tokens/s for a prompt and {speeds.generation:,.0f} "
            "generating.",
            "Memory and speeds are modelled.",
        ]
        return "\n".join(lines)

    def _total(self, by_layer: Sequence[int], device: int) -> int:
        """Add up the amounts of the layers that a device has."""
        return sum(
            amount for amount, place in zip(by_layer, self.places, strict=True) if place == device
        )

    def _turn_ms(self, device: int, tokens: int) -> float:
        roofline = self.host if device == CPU else self.devices[device].speed
        flops = _FLOPS_PER_WEIGHT * tokens * self._total(self.model.parameters, device)
        return roofline.modelled_ms(flops, self._total(self.model.weight_bytes, device))

    def _advice(self) -> str:
        if CPU in self.places:
            return f"It does not fit: {self.places.count(CPU)} layers stay on the CPU."
        if len(set(self.places)) == 1:
            return f"Use one device: the model fits on {self.devices[self.places[0]].name}."
        return "It fits on no device alone, so split it by layers."

    def _row(self, name: str, device: int) -> str:
        weights_mib = self.weight_bytes(device) / 2**20
        cache_mib = self.cache_bytes(device) / 2**20
        layers = self._layers_text(device)
        return f"{name:14.14}{layers:>16}{weights_mib:8,.0f} MiB{cache_mib:8,.0f} MiB"

    def _layers_text(self, device: int) -> str:
        """Return a text such as "24-29, output"."""
        *layer_places, output_place = self.places
        layers = [layer for layer, place in enumerate(layer_places) if place == device]
        parts = []
        if layers:
            parts.append(f"{layers[0]}-{layers[-1]}")
        if output_place == device:
            parts.append("output")
        return ", ".join(parts) or "none"


def assign(layers: int, shares: Sequence[float], n_gpu_layers: int = -1) -> tuple[int, ...]:
    """Return the device of each layer and of the output layer, as `--tensor-split` decides it.

    The last `n_gpu_layers` go on devices, or all if it is negative. The rest get -1, the CPU.
    """
    if not all(0 <= share < math.inf for share in shares) or not any(shares):
        raise LabproofError(
            f"{list(shares)} is no split. Give a share, 0 or more, for each device."
        )
    count = layers + 1  # with the output layer
    offloaded = count if n_gpu_layers < 0 else min(n_gpu_layers, count)
    # In float32, as llama.cpp: a layer can lie exactly on a boundary.
    running_shares = np.cumsum(shares, dtype=np.float32)
    boundaries = running_shares / running_shares[-1]
    positions = np.arange(offloaded, dtype=np.float32) / np.float32(max(offloaded, 1))
    on_devices = np.searchsorted(boundaries, positions, side="right")
    return (CPU,) * (count - offloaded) + tuple(on_devices.tolist())


def plan(model: Sizes, context: int, devices: Sequence[Device], reserve_gib: float = 0.8) -> Plan:
    """Return the fastest split by layers that fits, or one device alone if the model fits on it.

    `reserve_gib` is kept free on each device, for the driver and for work space.
    """
    if context < 1 or not devices:
        raise LabproofError("A plan needs a context of 1 token or more, and a device.")
    totals = _running_totals(model, context)
    count = model.layers + 1  # with the output layer
    rooms = [(device.memory_gib - reserve_gib) * 2**30 for device in devices]

    large_enough = [number for number, room in enumerate(rooms) if totals.memory[count] <= room]
    if large_enough:
        fastest = max(large_enough, key=lambda number: devices[number].speed.bytes_per_second)
        return Plan(model, context, devices, places=(fastest,) * count)

    # best[n] is the fastest way to place the first n layers: at first on the CPU alone, and then
    # with one more device at a time.
    best = [
        _Placement(seconds=totals.weights[n] / _HOST.bytes_per_second, places=(CPU,) * n)
        for n in range(count + 1)
    ]
    for number, device in enumerate(devices):
        best = _with_device(best, totals, number, rooms[number], device.speed)
    return Plan(model, context, devices, places=best[count].places)


def tensor_split_speeds(
    model: Sizes, devices: Sequence[Device], link: Link, syncs_per_layer: int = 2
) -> Speeds:
    """Return the modelled speeds with every matrix cut evenly.

    All devices work at once, and wait for `syncs_per_layer` all-reduces in each layer.
    """

    def milliseconds(tokens: int) -> float:
        flops = _FLOPS_PER_WEIGHT * tokens * sum(model.parameters)
        bytes_read = sum(model.weight_bytes)
        slowest_alone_ms = max(device.speed.modelled_ms(flops, bytes_read) for device in devices)
        all_reduce_ms = link.modelled_ms(_ACTIVATION_BYTES * tokens * model.width)
        return slowest_alone_ms / len(devices) + syncs_per_layer * model.layers * all_reduce_ms

    return _speeds(milliseconds)


@dataclass(frozen=True)
class _RunningTotals:
    """Entry n of each list is the bytes of the first n layers together."""

    weights: list[int]
    memory: list[int]  # weights and cache


@dataclass(frozen=True)
class _Placement:
    """Where some first layers go, and the time to read their weights for one token."""

    seconds: float
    places: tuple[int, ...]


def _running_totals(model: Sizes, context: int) -> _RunningTotals:
    memory = [
        weights + _padded(context) * cache
        for weights, cache in zip(model.weight_bytes, model.cache_bytes_per_token, strict=True)
    ]
    return _RunningTotals(
        weights=list(itertools.accumulate(model.weight_bytes, initial=0)),
        memory=list(itertools.accumulate(memory, initial=0)),
    )


def _with_device(
    best: Sequence[_Placement], totals: _RunningTotals, device: int, room: float, speed: Roofline
) -> list[_Placement]:
    """Return the fastest placements when one more device may take the last layers of each."""
    improved = []
    for end in range(len(best)):
        seconds_by_start = {}
        for start in range(end + 1):
            takes_nothing = start == end
            if takes_nothing or totals.memory[end] - totals.memory[start] <= room:
                own_seconds = (totals.weights[end] - totals.weights[start]) / speed.bytes_per_second
                seconds_by_start[start] = best[start].seconds + own_seconds
        start = min(seconds_by_start, key=lambda start: seconds_by_start[start])
        places = best[start].places + (device,) * (end - start)
        improved.append(_Placement(seconds_by_start[start], places))
    return improved


def _speeds(milliseconds: Callable[[int], float]) -> Speeds:
    """Return the speeds of a model that takes `milliseconds(n)` for n tokens at once."""
    return Speeds(prompt=1e3 * _BATCH / milliseconds(_BATCH), generation=1e3 / milliseconds(1))


def _padded(context: int) -> int:
    return _CONTEXT_STEP * math.ceil(context / _CONTEXT_STEP)
