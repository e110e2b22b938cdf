"""OpenPBS and PBS Professional."""

import re

from labproof.sites.profiles.resources import size_text
from labproof.sites.profiles.site import Site
from labproof.sites.schedulers.common import Scheduler, TaskState, TaskStatus, array_range

# Any other letter is a job that has begun: R, E (exiting), S or U (suspended).
_WAITING = {
    "Q": TaskState.QUEUED,
    "W": TaskState.QUEUED,
    "T": TaskState.QUEUED,
    "H": TaskState.HELD,
}
_FINISHED = ("F", "X")  # X is a finished task of an array that goes on
_STATE_OF_EXIT_STATUS = {
    0: TaskState.COMPLETED,
    -26: TaskState.OUT_OF_MEMORY,
    -27: TaskState.OUT_OF_MEMORY,
    -28: TaskState.TIME_LIMIT,
    -29: TaskState.TIME_LIMIT,
    271: TaskState.CANCELLED,
}


def _resource_options(site: Site) -> list[str]:
    resources = site.resources
    megabytes = resources.memory or resources.memory_per_core * resources.cores
    chunk = {
        "ncpus": resources.cores,
        "mem": f"{size_text(megabytes).lower()}b" if megabytes else None,
        "ngpus": resources.gpus,
        **resources.devices,
    }
    # Beside select or place, PBS takes a node's resources only inside the select.
    select = ":".join(f"{name}={value}" for name, value in chunk.items() if value)
    options = []
    if site.personal.account:
        options.append(f"-A {site.personal.account}")
    if resources.queue:
        options.append(f"-q {resources.queue}")
    return [*options, f"-l select=1:{select}", f"-l walltime={resources.clock}", *resources.options]


def _batch_options(site: Site, tasks: int) -> list[str]:
    options = ["-S /bin/bash", "-j oe", "-o logs/"]
    if tasks > 1:
        options += [f"-J {array_range(site, tasks)}", "-r y"]
    if site.personal.email:
        options += ["-m ae", f"-M {site.personal.email}"]
    else:
        options.append("-m n")
    return options


def _read_status(text: str) -> dict[int, TaskStatus] | None:
    """Return each task's status from what `qstat -f` printed, or None if that is no answer."""
    tasks = {}
    array_is_held = False
    unwrapped = text.replace("\n\t", "")
    _preamble, *blocks = unwrapped.split("Job Id: ")
    for block in blocks:
        fields = dict(re.findall(r"(?m)^ {4}(\S+) = (.*)$", block))
        status = _status(fields)
        if re.match(r"\d+\[\]", block):  # the array as a whole, which is what qhold holds
            has_user_hold = "u" in fields.get("Hold_Types", "")
            array_is_held = status.state is TaskState.HELD or has_user_hold
            continue
        if array_is_held and status.state is TaskState.QUEUED:
            status = TaskStatus(TaskState.HELD)
        in_array = re.match(r"\d+\[(?P<task>\d{1,9})\]", block)
        task = int(in_array["task"]) if in_array else 0
        tasks[task] = status
    is_forgotten = "Unknown Job Id" in text or "Job has finished" in text
    return tasks if tasks or is_forgotten else None


def _status(fields: dict[str, str]) -> TaskStatus:
    letter = fields.get("job_state", "")
    if letter in _WAITING:
        return TaskStatus(_WAITING[letter], fields.get("comment", ""))
    if letter in _FINISHED:
        return TaskStatus(_final_state(fields.get("Exit_status", "")))
    node, _, _cores = fields.get("exec_host", "").partition("/")
    return TaskStatus(TaskState.RUNNING, f"on {node}" if node else "")


def _final_state(exit_status: str) -> TaskState:
    if not re.fullmatch(r"-?\d{1,9}", exit_status):
        return TaskState.CANCELLED  # deleted before it began
    number = int(exit_status)
    if number in _STATE_OF_EXIT_STATUS:
        return _STATE_OF_EXIT_STATUS[number]
    # A negative status is PBS's own, and any other is the script's.
    return TaskState.LOST if number < 0 else TaskState.FAILED


PBS = Scheduler(
    title="PBS",
    directive="#PBS",
    task_variable="PBS_ARRAY_INDEX",
    name_option="-N {name}",
    commands={
        "submit": "qsub",
        "submit held": "qsub -h",
        # A finished job needs -x, which a server that keeps no history refuses.
        "status": 'qstat -x -f -t "$id" || qstat -f -t "$id"',
        "hold": 'qhold "$id"',
        "release": 'qrls "$id"',
        "cancel": 'qdel "$id"',
        "interactive": "qsub -I -V {options}",  # -V takes our variables along
        "ping": "qstat -B",
    },
    resource_options=_resource_options,
    batch_options=_batch_options,
    read_status=_read_status,
)
