"""What a proof says."""

from collections.abc import Mapping
from dataclasses import dataclass

from labproof.proof.identity import Identity


@dataclass(frozen=True)
class Proof:
    """The fields of one proof block. `block.py` turns it into text and back."""

    lab: str
    who: Identity
    model: str
    revision: str
    inputs: Mapping[str, str]
    drawn: str  # the part of the problem that is drawn from `who`
    backend: str
    host: str
    made: str  # the time, in ISO 8601
    measured: Mapping[str, str]  # timings and the like, by name
    digest: bytes  # of the direction of each row of the model's outputs
    sizes: tuple[float, ...] = ()  # the length of each row; a block of format 1 has none
