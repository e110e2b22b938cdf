"""What a proof says."""

from collections.abc import Mapping
from dataclasses import dataclass

from labproof.proof.identity import Identity


@dataclass(frozen=True)
class Proof:
    lab: str
    who: Identity
    model: str
    revision: str
    inputs: Mapping[str, str]
    drawn: str
    backend: str
    host: str
    made: str
    measured: Mapping[str, str]
    digest: bytes
