"""Lab `connect`: ssh, PBS and Slurm. Its proof is printed by a job."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labproof.lesson.drawn_numbers import drawn_array
from labproof.lesson.lab import Lab
from labproof.proof.digest import compare
from labproof.proof.identity import Identity
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

__all__ = ["LAB", "Needs", "drawn_needs"]

JOB_VARIABLES = {"slurm": "SLURM_JOB_ID", "pbs": "PBS_JOBID"}
_SIZE = 256
_TOLERANCE = 0.03


@dataclass(frozen=True)
class Needs:
    cores: int
    memory_gb: int
    minutes: int

    def __str__(self) -> str:
        return f"{self.cores} cores, {self.memory_gb} GB in all, {self.minutes} minutes"


def drawn_needs(who: Identity) -> Needs:
    cores = who.draw("jobs cores", range(2, 9))
    per_core = who.draw("jobs memory", range(2, 7))
    return Needs(cores, cores * per_core, who.draw("jobs minutes", range(65, 240, 10)))


def product(who: Identity) -> NDArray[np.float32]:
    values = drawn_array(who.seed("connect").hex(), 1 + _SIZE, _SIZE)
    return values[:1] @ values[1:]


def _recompute(proof: Proof) -> Verdict:
    if proof.inputs.get("scheduler") not in JOB_VARIABLES or not proof.inputs.get("job"):
        return Verdict.rejected(
            "The proof names no job.",
            expected="a proof that a PBS or Slurm job printed",
            found="no scheduler and job id",
            next_step="submit the script, and hand in the block from the job's output",
        )
    return compare(proof, product(proof.who), _TOLERANCE)


LAB = Lab(
    name="connect",
    draw=lambda who: str(drawn_needs(who)),
    recompute=_recompute,
    homework="jobs",
    week=2,
    title="Connect: from your laptop to a compute node",
    minutes=40,
)
