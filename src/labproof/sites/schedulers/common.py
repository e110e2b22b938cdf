"""What both schedulers have."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from labproof.sites.profiles.site import Site


class TaskState(StrEnum):
    """How a task stands. The values are stored in job records, and printed by `--json`."""

    QUEUED = "queued"
    HELD = "held"
    RUNNING = "running"
    UNKNOWN = "unknown"  # the scheduler does not answer
    COMPLETED = "completed"
    FAILED = "failed"
    TIME_LIMIT = "time limit"
    OUT_OF_MEMORY = "out of memory"
    CANCELLED = "cancelled"
    LOST = "lost"
    REFUSED = "refused"
    UNSENT = "unsent"

    @property
    def is_over(self) -> bool:
        return self not in (TaskState.QUEUED, TaskState.HELD, TaskState.RUNNING, TaskState.UNKNOWN)


@dataclass(frozen=True)
class TaskStatus:
    """A task's state, with its reason or its node where that is known."""

    state: TaskState
    detail: str = ""


PREEMPTED = TaskStatus(TaskState.LOST, "a more urgent job took its place")
NODE_FAILED = TaskStatus(TaskState.LOST, "its node failed")


@dataclass(frozen=True)
class Scheduler:
    """All that differs between one scheduler and another."""

    title: str
    directive: str  # what starts a line of options in a job script
    task_variable: str  # holds the task's number in an array
    commands: Mapping[str, str]  # bash: $id is the job's id, and $tasks, if set, an array's size
    name_option: str  # with a {name} to fill in
    resource_options: Callable[[Site], list[str]]
    batch_options: Callable[[Site, int], list[str]]  # logs, mail, and an array of so many tasks
    # From what the status command printed: each task's status, or None if it got no answer.
    read_status: Callable[[str], dict[int, TaskStatus] | None]


def array_range(site: Site, tasks: int) -> str:
    """Return an array's task numbers as both schedulers take them, such as 0-9 or 0-9%2."""
    numbers = f"0-{tasks - 1}"
    limit = site.profile.array_limit
    return f"{numbers}%{limit}" if limit else numbers
