"""The one cost model that runs through all the labs."""

from dataclasses import dataclass
from typing import Self

from labproof.lesson.backends import Backend
from labproof.lesson.timing import measure


@dataclass(frozen=True)
class Roofline:
    """Work takes as long as its arithmetic or its memory traffic, whichever is slower."""

    flops_per_second: float
    bytes_per_second: float

    @classmethod
    def of(cls, on: Backend) -> Self:
        """Measure a device with one matrix product and one copy too large for its caches."""
        import torch

        size = 4096 if on.name == "cuda" else 1024
        matrix = torch.rand(size, size, device=on.device).to(on.dtype)
        source = torch.ones(2**25, device=on.device)
        target = torch.empty_like(source)
        product = measure(lambda: matrix @ matrix, on)
        copy = measure(lambda: target.copy_(source), on)
        # A limit is what the device does at its best.
        return cls(2e3 * size**3 / min(product.runs_ms), 2e3 * source.nbytes / min(copy.runs_ms))

    def modelled_ms(self, flops: float, bytes_moved: float) -> float:
        return 1e3 * max(flops / self.flops_per_second, bytes_moved / self.bytes_per_second)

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
        return 1e3 * (self.latency_seconds + bytes_sent / self.bytes_per_second)
