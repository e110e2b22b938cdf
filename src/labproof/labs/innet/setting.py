"""One experiment on the network."""

from dataclasses import dataclass

from labproof.errors import LabproofError, unknown
from labproof.labs.innet.sizes import place_stages
from labproof.lesson.claims import within

METHODS = ("path", "switch", "server", "ring")
STEPS = range(2, 65)


@dataclass(frozen=True)
class Setting:
    method: str
    seed: str
    steps: int = 20
    workers: int = 4
    bits: int = 32
    link_mbps: float = 20
    loss: float = 0.0  # each of these three is a share of all packets
    duplicates: float = 0.0
    reordering: float = 0.0
    router_kib: int = 256  # for the path

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        within("steps", self.steps, STEPS)
        within("workers", self.workers, (2, 3, 4, 6, 8))  # these divide the batch
        within("bits", self.bits, (8, 16, 32))
        place_stages(self.router_kib)
        if not 1 <= self.link_mbps <= 100_000:
            raise LabproofError(f"link_mbps is {self.link_mbps}. Give 1 to 100,000.")
        for name in ("loss", "duplicates", "reordering"):
            if not 0 <= getattr(self, name) <= 0.3:
                raise LabproofError(f"{name} is {getattr(self, name)}. Give a share from 0 to 0.3.")
