"""Slurm."""

import re
import shlex

from labproof.sites.profiles.resources import size_text
from labproof.sites.profiles.site import Site
from labproof.sites.schedulers.common import Scheduler, TaskState, TaskStatus, array_range

# Any other state is one on the way: CONFIGURING, COMPLETING, SUSPENDED and so on.
_STATES = {
    "PENDING": TaskState.QUEUED,
    "REQUEUED": TaskState.QUEUED,
    "REQUEUE_HOLD": TaskState.HELD,
    "SPECIAL_EXIT": TaskState.HELD,
    "COMPLETED": TaskState.COMPLETED,
    "FAILED": TaskState.FAILED,
    "TIMEOUT": TaskState.TIME_LIMIT,
    "DEADLINE": TaskState.TIME_LIMIT,
    "OUT_OF_MEMORY": TaskState.OUT_OF_MEMORY,
    "CANCELLED": TaskState.CANCELLED,
    "NODE_FAIL": TaskState.LOST,
    "BOOT_FAIL": TaskState.LOST,
    "PREEMPTED": TaskState.LOST,
}
_ROW = re.compile(
    r"(?m)^\d+(?:_(?P<task>\d{1,9}))?"
    r"\|(?P<state>[A-Z_]+)[^|\n]*"  # sacct may add who did it: CANCELLED by 5
    r"\|(?P<reason>[^|\n]*)"
    r"\|(?P<node>.*)$"
)


def _resource_options(site: Site) -> list[str]:
    resources = site.resources
    devices = dict(resources.devices)
    if resources.gpus:
        devices = {"gpu": resources.gpus} | devices
    values = {
        "account": site.personal.account,
        "partition": resources.queue,
        "nodes": 1,
        "ntasks": 1,
        "cpus-per-task": resources.cores,
        "mem": size_text(resources.memory) if resources.memory else None,
        "mem-per-cpu": size_text(resources.memory_per_core) if resources.memory_per_core else None,
        "gres": ",".join(f"{name}:{count}" for name, count in devices.items()),
        "constraint": resources.constraint,
        "time": resources.clock,
    }
    options = [f"--{name}={shlex.quote(str(value))}" for name, value in values.items() if value]
    return [*options, *resources.options]


def _batch_options(site: Site, tasks: int) -> list[str]:
    log = "logs/%x_%A_%a" if tasks > 1 else "logs/%x_%j"
    options = [f"--output={log}.out", f"--error={log}.err"]
    if tasks > 1:
        options.append(f"--array={array_range(site, tasks)}")
    if site.personal.email:
        options += ["--mail-type=END,FAIL", f"--mail-user={site.personal.email}"]
    return options


def _read_status(text: str) -> dict[int, TaskStatus] | None:
    """Return each task's status from what squeue or sacct printed, or None if it is no answer."""
    tasks = {}
    for row in _ROW.finditer(text):
        tasks[int(row["task"] or 0)] = _status(row["state"], row["reason"], row["node"])
    is_forgotten = not text.strip() or "Invalid job id" in text
    return tasks if tasks or is_forgotten else None


def _status(slurm_state: str, reason: str, node: str) -> TaskStatus:
    state = _STATES.get(slurm_state, TaskState.RUNNING)
    if state is TaskState.QUEUED and (reason.startswith("JobHeld") or "held" in reason):
        state = TaskState.HELD
    if state in (TaskState.QUEUED, TaskState.HELD) and reason != "None":
        return TaskStatus(state, reason)
    return TaskStatus(state, f"on {node}" if node else "")


SLURM = Scheduler(
    title="Slurm",
    directive="#SBATCH",
    task_variable="SLURM_ARRAY_TASK_ID",
    name_option="--job-name={name}",
    commands={
        "submit": "sbatch --parsable",
        "submit held": "sbatch --parsable --hold",
        # squeue forgets a job after five minutes, and only some sites have sacct.
        "status": "squeue --noheader --array --states=all --jobs=\"$id\" --format='%i|%T|%r|%N' "
        '|| sacct -nXP --jobs="$id" --format=JobID,State,Reason,NodeList',
        "hold": 'scontrol hold "$id"',
        "release": 'scontrol release "$id"',
        "cancel": 'scancel "$id"',
        "interactive": "srun {options} --pty bash",
        "ping": "sinfo --summarize",
    },
    resource_options=_resource_options,
    batch_options=_batch_options,
    read_status=_read_status,
)
