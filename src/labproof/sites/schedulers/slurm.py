"""Slurm."""

import re
import shlex

from labproof.sites.profiles.resources import size_text
from labproof.sites.profiles.site import Site
from labproof.sites.schedulers.common import (
    NODE_FAILED,
    PREEMPTED,
    Scheduler,
    TaskState,
    TaskStatus,
    array_range,
)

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
}
_LOST = {"NODE_FAIL": NODE_FAILED, "BOOT_FAIL": NODE_FAILED, "PREEMPTED": PREEMPTED}
_ROW = re.compile(
    r"(?m)^\d+(?:_(?P<task>\d{1,9})|_\[(?P<ranges>[\d,-]+)(?:%\d+)?\])?"
    r"\|(?P<state>[A-Z_]+)[^|\n]*"  # sacct may add who did it: CANCELLED by 5
    r"\|(?P<reason>[^|\n]*)"
    r"\|(?P<node>.*)$"
)
_RANGE = re.compile(r"(?P<first>\d{1,4})(?:-(?P<last>\d{1,4}))?")
_HISTORY_HEADING = "From sacct:"
# squeue forgets each task five minutes after its end. Only some sites have sacct, and its database
# is asked only when squeue has too few rows.
_STATUS_COMMAND = f"""\
rows=$(squeue --noheader --array --states=all --jobs="$id" --format='%i|%T|%r|%N')
echo "$rows"
if [ "$(grep -c '|' <<<"$rows")" -lt "${{tasks:-1}}" ]; then
    echo '{_HISTORY_HEADING}'
    SLURM_BITSTR_LEN=0 sacct -nXP --jobs="$id" --format=JobID,State,Reason,NodeList
fi"""


def _scontrol(verb: str) -> str:
    # If one task of an array is over, scontrol deals with the others and still ends in failure.
    real_errors = "grep -v -e 'Job has already finished' -e 'No error' <<<\"$reply\""
    return f'reply=$(scontrol {verb} "$id" 2>&1) || ! {real_errors}'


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
    """Return each task's status from what the status command printed, or None for no answer."""
    queue, _, history = text.partition(_HISTORY_HEADING)
    listed = _read_rows(queue)
    is_forgotten = not queue.strip() or "Invalid job id" in queue
    if not listed and not is_forgotten:
        return None
    # What has left the queue is over, even if the database has not heard of its end.
    ended = {task: status for task, status in _read_rows(history).items() if status.state.is_over}
    return ended | listed


def _read_rows(text: str) -> dict[int, TaskStatus]:
    tasks: dict[int, TaskStatus] = {}
    for row in _ROW.finditer(text):
        status = _status(row["state"], row["reason"], row["node"])
        if row["ranges"]:  # tasks that never began share a row, such as 7_[2-5,8%2]
            for span in _RANGE.finditer(row["ranges"]):
                for task in range(int(span["first"]), int(span["last"] or span["first"]) + 1):
                    tasks.setdefault(task, status)
        else:
            tasks[int(row["task"] or 0)] = status
    return tasks


def _status(slurm_state: str, reason: str, node: str) -> TaskStatus:
    if slurm_state in _LOST:
        return _LOST[slurm_state]
    state = _STATES.get(slurm_state, TaskState.RUNNING)
    if state.is_over:
        return TaskStatus(state)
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
        "status": _STATUS_COMMAND,
        "hold": _scontrol("hold"),
        "release": _scontrol("release"),
        "cancel": 'scancel "$id"',
        "interactive": "srun {options} --pty bash",
        "ping": "sinfo --summarize",
    },
    resource_options=_resource_options,
    batch_options=_batch_options,
    read_status=_read_status,
)
