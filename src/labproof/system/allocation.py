"""What the job that this process runs in has asked its scheduler for."""

import os

# A job script exports these.
GPUS_VARIABLE = "LABPROOF_GPUS"
GROQ_VARIABLE = "LABPROOF_GROQ"
MEMORY_VARIABLE = "LABPROOF_MEMORY_MB"


def gpus_asked() -> int:
    """Return how many GPUs the job holds. Outside a job it is 0."""
    return _number(GPUS_VARIABLE)


def groq_asked() -> bool:
    """Return whether the job was sent to a node with Groq cards."""
    return _number(GROQ_VARIABLE) > 0


def memory_limit() -> int | None:
    """Return the bytes of host memory that the job may use, or None if no limit is known."""
    # Slurm also says what it gave a job that left its memory to the site.
    megabytes = (
        _number("SLURM_MEM_PER_NODE")
        or _number("SLURM_MEM_PER_CPU") * _number("SLURM_CPUS_ON_NODE")
        or _number(MEMORY_VARIABLE)
    )
    return megabytes * 2**20 or None


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0
