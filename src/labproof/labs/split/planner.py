"""Which layers llama.cpp puts where, what that takes on each device, and how fast it can be."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labproof.errors import LabproofError
from labproof.labs.split.gguf_file import Sizes
from labproof.lesson.cost import Link, Roofline

__all__ = ["Device", "Plan", "assign", "plan", "tensor_split_speeds"]

CPU = -1
_CONTEXT_STEP = 256  # llama.cpp rounds the context up to this
_BATCH = 512  # prompt tokens that it works on at once
_HOST = Roofline(5e11, 5e10)
_LINK = Link(2e-5, 1e10)


@dataclass(frozen=True)
class Device:
    name: str
    memory_gib: float
    speed: Roofline


@dataclass(frozen=True)
class Plan:
    model: Sizes
    context: int
    devices: Sequence[Device]
    places: tuple[int, ...]  # of each layer, and last of the output layer
    host: Roofline = _HOST
    link: Link = _LINK

    def weight_bytes(self, device: int) -> int:
        held = self._on(device, self.model.weight_bytes)
        return held + (self.model.input_bytes if device == CPU else 0)

    def cache_bytes(self, device: int) -> int:
        return _padded(self.context) * self._on(device, self.model.cache_bytes_per_token)

    @property
    def shares(self) -> list[int]:
        return [self.places.count(number) for number in range(len(self.devices))]

    @property
    def command(self) -> str:
        used = [number for number, share in enumerate(self.shares) if share]
        flags = f"--ctx-size {self.context} --fit off --n-gpu-layers {sum(self.shares)}"
        if len(used) > 1:
            shares = ",".join(map(str, self.shares))
            return f"llama-server -m MODEL {flags} --split-mode layer --tensor-split {shares}"
        only = f"CUDA_VISIBLE_DEVICES={used[0]} " if used else ""
        return f"{only}llama-server -m MODEL {flags} --split-mode none"

    def speeds(self) -> tuple[float, float]:
        """Tokens a second at best, for a prompt and for generating. Devices take turns."""
        turns = [place for place, _ in itertools.groupby(self.places)]

        def milliseconds(tokens: int) -> float:
            work = (
                (self.host if place == CPU else self.devices[place].speed).modelled_ms(
                    2 * tokens * self._on(place, self.model.parameters),
                    self._on(place, self.model.weight_bytes),
                )
                for place in turns
            )
            hand_over = self.link.modelled_ms(4 * tokens * self.model.width)
            return sum(work) + (len(turns) - 1) * hand_over

        return 1e3 * _BATCH / milliseconds(_BATCH), 1e3 / milliseconds(1)

    def __str__(self) -> str:
        used = set(self.places)
        if len(used) == 1 and CPU not in used:
            advice = f"Use one device: the model fits on {self.devices[self.places[0]].name}."
        elif CPU in used:
            advice = f"It does not fit: {self.places.count(CPU)} layers stay on the CPU."
        else:
            advice = "It fits on no device alone, so split it by layers."
        lines = [advice, self.command, f"{'':14}{'layers':>16}{'weights':>12}{'cache':>12}"]
        for place in (CPU, *range(len(self.devices))):
            name = "CPU" if place == CPU else self.devices[place].name
            sizes = (self.weight_bytes(place), self.cache_bytes(place))
            memory = "".join(f"{size / 2**20:8,.0f} MiB" for size in sizes)
            lines.append(f"{name[:14]:14}{self._span(place):>16}{memory}")
        prompt, generation = self.speeds()
        speeds = f"At best {prompt:,.0f} tokens/s for a prompt and {generation:,.0f} generating."
        return "\n".join([*lines, speeds, "Memory and speeds are modelled."])

    def _on(self, device: int, amounts: Sequence[int]) -> int:
        return sum(n for n, place in zip(amounts, self.places, strict=True) if place == device)

    def _span(self, device: int) -> str:
        layers = [n for n, place in enumerate(self.places[:-1]) if place == device]
        parts = [f"{layers[0]}-{layers[-1]}"] if layers else []
        return ", ".join(parts + ["output"] * (self.places[-1] == device)) or "none"


def assign(layers: int, shares: Sequence[float], n_gpu_layers: int = -1) -> tuple[int, ...]:
    """The device of each layer and of the output layer, as `--tensor-split` decides it."""
    if not all(0 <= share < math.inf for share in shares) or not any(shares):
        raise LabproofError(
            f"{list(shares)} is no split. Give a share, 0 or more, for each device."
        )
    offloaded = layers + 1 if n_gpu_layers < 0 else min(n_gpu_layers, layers + 1)
    # In float32, as llama.cpp: a layer can lie exactly on a boundary.
    ends = np.cumsum(shares, dtype=np.float32)
    positions = np.arange(offloaded, dtype=np.float32) / np.float32(max(offloaded, 1))
    on_devices = np.searchsorted(ends / ends[-1], positions, side="right")
    return (*[CPU] * (layers + 1 - offloaded), *on_devices.tolist())


def plan(model: Sizes, context: int, devices: Sequence[Device], reserve_gib: float = 0.8) -> Plan:
    """The fastest split by layers that fits. `reserve_gib` is for the driver and for work space."""
    if context < 1 or not devices:
        raise LabproofError("A plan needs a context of 1 token or more, and a device.")
    caches = (_padded(context) * size for size in model.cache_bytes_per_token)
    needs = np.cumsum([0, *(w + c for w, c in zip(model.weight_bytes, caches, strict=True))])
    reads, count = np.cumsum([0, *model.weight_bytes]), model.layers + 1
    rooms = [(device.memory_gib - reserve_gib) * 2**30 for device in devices]
    if alone := [number for number, room in enumerate(rooms) if needs[-1] <= room]:
        fastest = max(alone, key=lambda number: devices[number].speed.bytes_per_second)
        return Plan(model, context, devices, (fastest,) * count)

    # best[n]: the least time for the first n layers on the CPU and the devices so far, and how.
    best = [(reads[n] / _HOST.bytes_per_second, (CPU,) * n) for n in range(count + 1)]
    for number, (device, room) in enumerate(zip(devices, rooms, strict=True)):
        rate = device.speed.bytes_per_second
        starts = (
            min(
                (s for s in range(end + 1) if s == end or needs[end] - needs[s] <= room),
                key=lambda s, end=end: best[s][0] + (reads[end] - reads[s]) / rate,  # type: ignore[misc]
            )
            for end in range(count + 1)
        )
        best = [
            (best[s][0] + (reads[end] - reads[s]) / rate, best[s][1] + (number,) * (end - s))
            for end, s in enumerate(list(starts))
        ]
    return Plan(model, context, devices, best[-1][1])


def tensor_split_speeds(
    model: Sizes, devices: Sequence[Device], link: Link, syncs_per_layer: int = 2
) -> tuple[float, float]:
    """As `Plan.speeds`, with every matrix cut evenly. All devices work at once, then meet."""

    def milliseconds(tokens: int) -> float:
        flops, read = 2 * tokens * sum(model.parameters), sum(model.weight_bytes)
        work = max(device.speed.modelled_ms(flops, read) for device in devices) / len(devices)
        return work + syncs_per_layer * model.layers * link.modelled_ms(4 * tokens * model.width)

    return 1e3 * _BATCH / milliseconds(_BATCH), 1e3 / milliseconds(1)


def _padded(context: int) -> int:
    return _CONTEXT_STEP * math.ceil(context / _CONTEXT_STEP)
