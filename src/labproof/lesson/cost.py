"""The one cost model that runs through all the labs."""

from dataclasses import dataclass
from typing import Self

from labproof.lesson.backends import Backend
from labproof.lesson.timing import measure

_VALUES_COPIED = 2**25  # 128 MiB, which is too much for a device's caches


@dataclass(frozen=True)
class Roofline:
    """Work takes as long as its arithmetic or its memory traffic, whichever is slower."""

    flops_per_second: float
    bytes_per_second: float

    @classmethod
    def of(cls, on: Backend) -> Self:
        """Measure the limits of the backend `on`, with one matrix product and one large copy."""
        import torch

        size = 4096 if on.name == "cuda" else 1024
        matrix = torch.rand(size, size, device=on.device).to(on.dtype)
        source = torch.ones(_VALUES_COPIED, device=on.device)
        target = torch.empty_like(source)
        product = measure(lambda: matrix @ matrix, on)
        copy = measure(lambda: target.copy_(source), on)

        flops = 2 * size**3  # a multiplication and an addition for each term
        bytes_moved = 2 * source.nbytes  # each byte is read, and then written
        # A limit is what the device does at its best.
        return cls(
            flops_per_second=1e3 * flops / min(product.runs_ms),
            bytes_per_second=1e3 * bytes_moved / min(copy.runs_ms),
        )

    def modelled_ms(self, flops: float, bytes_moved: float) -> float:
        """Return the least time that this work can take, in milliseconds."""
        arithmetic_seconds = flops / self.flops_per_second
        memory_seconds = bytes_moved / self.bytes_per_second
        return 1e3 * max(arithmetic_seconds, memory_seconds)

    def __str__(self) -> str:
        return (
            f"{self.flops_per_second / 1e9:.0f} GFLOP/s and "
            f"{self.bytes_per_second / 1e9:.0f} GB/s (both measured, at best)"
        )


@dataclass(frozen=True)
class Link:
    """A message pays a fixed wait, and then for its size."""

    latency_seconds: float
    bytes_per_second: float

    def modelled_ms(self, bytes_sent: float) -> float:
        """Return the time that one message of this size takes, in milliseconds."""
        return 1e3 * (self.latency_seconds + bytes_sent / self.bytes_per_second)
