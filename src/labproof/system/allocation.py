"""What the job that this process runs in has asked its scheduler for."""

import os
import shlex

from labproof.errors import LabproofError
from labproof.system.gpu_trial import GpuTrial, try_gpus

# Our job scripts export these. Slurm has its own, which also serve a script written by hand.
GPUS_VARIABLE = "LABPROOF_GPUS"
GROQ_VARIABLE = "LABPROOF_GROQ"
MEMORY_VARIABLE = "LABPROOF_MEMORY_MB"
SITE_VARIABLE = "LABPROOF_SITE"  # as `--site` takes it, for the commands that a message names
# All that this module reads of one job, and that must not pass to the next.
VARIABLES = (
    GPUS_VARIABLE,
    GROQ_VARIABLE,
    MEMORY_VARIABLE,
    SITE_VARIABLE,
    "SLURM_GPUS_ON_NODE",
    "SLURM_MEM_PER_CPU",
    "SLURM_MEM_PER_NODE",
)
# The name of the site, and of its Slurm cluster, whose GPUs are only entries in Slurm's books.
PRACTICE = "practice"


def gpus_asked() -> int:
    """Return how many GPUs the job holds. Outside a job it is 0."""
    if GPUS_VARIABLE in os.environ:
        return _number(GPUS_VARIABLE)
    if os.environ.get("SLURM_CLUSTER_NAME") == PRACTICE:
        return 0
    return _number("SLURM_GPUS_ON_NODE")


def groq_asked() -> bool:
    """Return whether the job was sent to a node with Groq cards."""
    return _number(GROQ_VARIABLE) > 0


def site_asked() -> str:
    """Return the job's site and kind of node, as a command takes them."""
    return shlex.quote(os.environ.get(SITE_VARIABLE, "SITE"))


def memory_limit() -> int | None:
    """Return the bytes of host memory that the job may use, or None if no limit is known."""
    # A job that another job has sent by hand may have both. The larger refuses nothing that fits.
    for_the_node = _number("SLURM_MEM_PER_NODE")
    for_the_cores = _number("SLURM_MEM_PER_CPU") * _number("SLURM_CPUS_ON_NODE")
    megabytes = max(for_the_node, for_the_cores) or _number(MEMORY_VARIABLE)
    return megabytes * 2**20 or None


def require_gpus_asked() -> None:
    """Raise unless PyTorch can compute on as many GPUs as the job holds."""
    asked = gpus_asked()
    if not asked:
        return
    trial = try_gpus()
    if len(trial.names) < asked:
        gpus = "a GPU" if asked == 1 else f"{asked} GPUs"
        raise LabproofError(
            f"The job asked for {gpus}, but on {os.uname().nodename} {trial.cause}. "
            f"Next, {next_step_in_a_job(trial)}."
        )


def next_step_in_a_job(trial: GpuTrial) -> str:
    """Return what to do about a job that cannot use all its GPUs."""
    if trial.needs_another_build:
        return (
            f"run `labproof prepare {site_asked()}`, which installs the build for such a node or "
            "says why it does not"
        )
    return f"show the site's staff what `labproof doctor --site {site_asked()} --job` prints"


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0
