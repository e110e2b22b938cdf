"""Telling a student that their job held a GPU and computed without it."""

import re
from collections.abc import Iterable

from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.sites.profiles.site import Site

_ON_THE_CPU = re.compile(r"(?i)\b(cpu|onnx)\b")


def idle_gpu_warnings(site: Site, proof_files: Iterable[bytes]) -> list[str]:
    """Return a warning for each backend without a GPU that the proofs of a GPU job name."""
    if site.is_practice:
        why = "The practice cluster's GPUs are only entries in Slurm's books."
    else:
        # An older labproof at the site falls back to the CPU, where this one stops.
        why = (
            "If the lab or its backend parameter has no use for one, choose a kind of node without "
            f"a GPU. Otherwise run `labproof prepare {site.spec}` and send the job again."
        )
    blocks = [block for file in proof_files for block in find_blocks(file.decode(errors="replace"))]
    backends = [block.backend for block in blocks if isinstance(block, Proof)]
    return [
        f"Warning: the job held a GPU, but the lab computed on {backend!r}. {why}"
        for backend in dict.fromkeys(backends)
        if _ON_THE_CPU.search(backend) and "cuda" not in backend
    ]
