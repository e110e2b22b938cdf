"""OpenPBS and PBS Professional. Torque has commands of the same names, but other options."""

import re

from labproof.sites.profiles.resources import Resources, size_text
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
_MOVED = "M"  # to another server, of which this one learns only when the job is over
_SUBSTATE_DELETED = "91"
_SUBSTATE_FINISHED = "92"
_TOO_MANY_CORES = TaskStatus(TaskState.FAILED, "PBS killed it for using more cores than its ncpus")
_STATUS_OF_EXIT = {
    0: TaskStatus(TaskState.COMPLETED),
    -24: _TOO_MANY_CORES,
    -25: _TOO_MANY_CORES,
    -26: TaskStatus(TaskState.OUT_OF_MEMORY),
    -27: TaskStatus(TaskState.OUT_OF_MEMORY),
    # A longer --time would not help, since that sets only the walltime.
    -28: TaskStatus(TaskState.FAILED, "PBS killed it at its limit of CPU time, cput"),
    -29: TaskStatus(TaskState.TIME_LIMIT),
    271: TaskStatus(TaskState.CANCELLED),
}
# PBS's own choice is a login shell in the home folder, whose start-up files may reset the PATH.
_SHELL_IN_PLACE = """/bin/bash -c 'cd "$PBS_O_WORKDIR" && exec bash'"""


def _select(resources: Resources) -> str:
    """Return the request for one node. Beside select or place, its resources must be inside."""
    megabytes = resources.megabytes
    chunk = {
        "mem": f"{size_text(megabytes).lower()}b" if megabytes else None,
        "ngpus": resources.gpus,
        **resources.devices,
    }
    named = [f"{name}={value}" for name, value in chunk.items() if value]
    if not named and "cores" not in resources.model_fields_set:
        return "select=1"  # all is left to the site, as where nodes are lent whole
    return ":".join(["select=1", f"ncpus={resources.cores}", *named])


def _resource_options(site: Site) -> list[str]:
    resources = site.resources
    options = []
    if site.personal.account:
        options.append(f"-A {site.personal.account}")
    if resources.queue:
        options.append(f"-q {resources.queue}")
    options += [f"-l {_select(resources)}", f"-l walltime={resources.clock}"]
    return [*options, *resources.options]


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
    """Return each task's status from what `qstat -f` printed, or None if that is no answer.

    A task is left out if it is over and PBS does not know how it ended.
    """
    tasks = {}
    array_is_held = False
    unwrapped = text.replace("\n\t", "")
    _preamble, *blocks = unwrapped.split("Job Id: ")
    for block in blocks:
        fields = dict(re.findall(r"(?m)^ {4}(\S+) = (.*)$", block))
        if re.match(r"\d+\[\]", block):  # the array as a whole, which is what qhold holds
            if _goes_on_elsewhere(fields):
                return None  # its tasks are on the other server
            array_is_held = fields.get("job_state") == "H" or "u" in fields.get("Hold_Types", "")
            continue
        status = _status(fields)
        if status is None:
            continue
        if array_is_held and status.state is TaskState.QUEUED:
            status = TaskStatus(TaskState.HELD)
        in_array = re.match(r"\d+\[(?P<task>\d{1,9})\]", block)
        task = int(in_array["task"]) if in_array else 0
        tasks[task] = status
    is_forgotten = "Unknown Job Id" in text or "Job has finished" in text
    return tasks if blocks or is_forgotten else None


def _status(fields: dict[str, str]) -> TaskStatus | None:
    letter = fields.get("job_state", "")
    if letter in _WAITING:
        return TaskStatus(_WAITING[letter], fields.get("comment", ""))
    if _goes_on_elsewhere(fields):
        return TaskStatus(TaskState.UNKNOWN, "it was moved to another PBS server")
    if letter in (*_FINISHED, _MOVED):
        return _ending(fields)
    node, _, _cores = fields.get("exec_host", "").partition("/")
    return TaskStatus(TaskState.RUNNING, f"on {node}" if node else "")


def _goes_on_elsewhere(fields: dict[str, str]) -> bool:
    return fields.get("job_state") == _MOVED and fields.get("substate") != _SUBSTATE_FINISHED


def _ending(fields: dict[str, str]) -> TaskStatus | None:
    """Return how a finished task ended, or None if PBS does not know."""
    exit_status = _own_exit_status(fields)
    if exit_status in _STATUS_OF_EXIT:
        return _STATUS_OF_EXIT[exit_status]
    if fields.get("substate") == _SUBSTATE_DELETED:
        return TaskStatus(TaskState.CANCELLED)
    if exit_status is None:
        return None
    # A negative status is PBS's own, and any other is the script's.
    return TaskStatus(TaskState.LOST if exit_status < 0 else TaskState.FAILED)


def _own_exit_status(fields: dict[str, str]) -> int | None:
    # For a task of which it has kept no record, PBS lists the array's fields under the comment
    # "Subjob finished". Their Exit_status tells only of whichever task ended last.
    if fields.get("comment", "").startswith("Subjob "):
        return None
    text = fields.get("Exit_status", "")
    return int(text) if re.fullmatch(r"-?\d{1,9}", text) else None


PBS = Scheduler(
    title="PBS",
    directive="#PBS",
    task_variable="PBS_ARRAY_INDEX",
    name_option="-N {name}",
    commands={
        "submit": "qsub",
        "submit held": "qsub -h",
        # A finished job needs -x. That must come second: where the server keeps no history, it
        # lists not even a running job, and still exits with 0.
        "status": 'qstat -f -t "$id" || qstat -x -f -t "$id"',
        "hold": 'qhold "$id"',
        "release": 'qrls "$id"',
        "cancel": 'qdel "$id"',
        "interactive": f"qsub -I -V {{options}} -- {_SHELL_IN_PLACE}",  # -V takes our variables
        "ping": "qstat -B",
    },
    resource_options=_resource_options,
    batch_options=_batch_options,
    read_status=_read_status,
)
