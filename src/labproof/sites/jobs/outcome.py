"""How each task of a job stands, from what the scheduler lists and the files that the job left."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from labproof.proof.logs.jobs import find_jobs
from labproof.sites.jobs.record import Job
from labproof.sites.report import RunReport, mentions_lack_of_memory, read_reports
from labproof.sites.schedulers.common import NODE_FAILED, PREEMPTED, TaskState, TaskStatus

_EXIT_LINE = re.compile(
    r"(?m)^logs/(?P<task>\d{1,9})\.exit:(?P<status>\d{1,9}) (?P<seconds>\d{1,9})$"
)
# Our own logs and Slurm's end in the task's number, and PBS's have it in brackets.
_TASK_OF_LOG = re.compile(r"_(?P<at_end>\d{1,9})\.(?:out|err)$|\[(?P<in_brackets>\d{1,9})\]")
_STATUS_OF_LOGGED_ENDING = {
    "time limit": TaskStatus(TaskState.TIME_LIMIT),
    "out of memory": TaskStatus(TaskState.OUT_OF_MEMORY),
    "cancelled": TaskStatus(TaskState.CANCELLED),
    "preempted": PREEMPTED,
    "node failure": NODE_FAILED,
}
_KILLED_BY_PBS = re.compile("PBS: job killed.*")
# The first counts, since a scheduler that kills a job for its memory may also call it cancelled.
_CAUSES = (
    TaskState.OUT_OF_MEMORY,
    TaskState.TIME_LIMIT,
    TaskState.LOST,
    TaskState.FAILED,
    TaskState.CANCELLED,
)
_KILLED = 137  # the exit status after SIGKILL
_TERMINATED = 143  # and after SIGTERM
# The job's own clock starts a little after the scheduler's.
_SHARE_THAT_COUNTS_AS_THE_LIMIT = 0.9


@dataclass(frozen=True)
class JobFiles:
    """Lines of the files in a job's `logs/`, each after its file's name and a colon."""

    exits: str = ""  # the exit status and seconds that each task's script noted
    reports: str = ""  # what each task's `labproof run` reported
    errors: str = ""  # the lines of the logs that tell of an error


@dataclass(frozen=True)
class _Exit:
    status: int
    seconds: int


@dataclass(frozen=True)
class _Evidence:
    """All that is known of one task."""

    listed: TaskStatus | None  # None if the scheduler has forgotten it
    exit: _Exit | None  # None if its script has not ended, or was killed
    report: RunReport
    errors: str


@dataclass(frozen=True)
class _Advice:
    happened: str
    next_step: str


_ADVICE = {
    TaskState.FAILED: _Advice("failed", "Correct that and run it again; its logs say more"),
    TaskState.TIME_LIMIT: _Advice("reached its time limit", "Run it again with a longer --time"),
    TaskState.OUT_OF_MEMORY: _Advice("ran out of memory", "Run it again with more --memory"),
    TaskState.CANCELLED: _Advice("was cancelled", "If you did not mean that, run it again"),
    TaskState.LOST: _Advice("was lost", "Run it again"),
    TaskState.REFUSED: _Advice("was not accepted", "Correct that and run it again"),
    TaskState.UNSENT: _Advice("never reached the site", "Run the same command again to send it"),
}


def task_statuses(
    job: Job, listed: Mapping[int, TaskStatus] | None, files: JobFiles
) -> tuple[TaskStatus, ...]:
    """Return each task's status. `listed` is the scheduler's view, or None if it gave none."""
    if listed is None:
        no_answer = TaskStatus(TaskState.UNKNOWN, "the scheduler does not answer")
        listed = dict.fromkeys(range(job.tasks), no_answer)
    exits = _read_exits(files.exits)
    reports = read_reports(files.reports)
    errors = _errors_by_task(job, files.errors)
    statuses = []
    for task in range(job.tasks):
        evidence = _Evidence(
            listed=listed.get(task),
            exit=exits.get(task),
            report=reports.get(task) or _report_from_log(errors[task]),
            errors=errors[task],
        )
        statuses.append(_status(job, evidence))
    return tuple(statuses)


def all_over(statuses: Sequence[TaskStatus]) -> bool:
    """Return whether no task is still waiting or running."""
    return all(status.state.is_over for status in statuses)


def summary(statuses: Sequence[TaskStatus]) -> str:
    """Return a few words, such as "queued (Priority)" or "2 completed, 1 failed"."""
    if len(statuses) == 1:
        (status,) = statuses
        return f"{status.state} ({status.detail})" if status.detail else str(status.state)
    counts = Counter(status.state for status in statuses)
    return ", ".join(f"{count} {state}" for state, count in counts.items())


def progress(statuses: Sequence[TaskStatus]) -> str:
    """Return the summary, and for an array that has not begun the scheduler's reason too.

    PBS queues a request that no node can meet for ever, and only that reason tells of it.
    """
    has_not_begun = all(status.state is TaskState.QUEUED for status in statuses)
    if len(statuses) > 1 and has_not_begun and statuses[0].detail:
        return f"{summary(statuses)} ({statuses[0].detail})"
    return summary(statuses)


def advice(subject: str, status: TaskStatus) -> str:
    """Return what happened to a task that is over and did not complete, and the next step."""
    words = _ADVICE[status.state]
    detail = f" ({status.detail.rstrip('.')})" if status.detail else ""
    if status.state is TaskState.LOST and not detail:
        detail = ": it left no result and no reason, as when a node fails"
    return f"{subject} {words.happened}{detail}. {words.next_step}."


def _read_exits(lines: str) -> dict[int, _Exit]:
    return {
        int(line["task"]): _Exit(int(line["status"]), int(line["seconds"]))
        for line in _EXIT_LINE.finditer(lines)
    }


def _errors_by_task(job: Job, lines: str) -> defaultdict[int, str]:
    errors: defaultdict[int, str] = defaultdict(str)
    for line in lines.split("\n"):
        log_name, _, message = line.partition(":")
        task = 0
        if job.tasks > 1 and (number := _TASK_OF_LOG.search(log_name)):
            task = int(number["at_end"] or number["in_brackets"])
        errors[task] += message + "\n"
    return errors


def _report_from_log(errors: str) -> RunReport:
    """Make up for a missing report with what the task printed.

    A task writes none if it is no lab, stops before its lab starts, or runs an older labproof.
    """
    error = re.search("(?m)^Error: (?P<message>.*)", errors)
    return RunReport(
        failure=error["message"] if error else "", out_of_memory=mentions_lack_of_memory(errors)
    )


def _status(job: Job, task: _Evidence) -> TaskStatus:
    if task.exit and task.exit.status == 0:
        return TaskStatus(TaskState.COMPLETED)
    if task.listed and not task.listed.state.is_over:
        # A task that a signal has ended may have been put back in the queue.
        ended_by_itself = task.exit is not None and task.exit.status not in (_KILLED, _TERMINATED)
        if not (ended_by_itself and task.listed.state is TaskState.UNKNOWN):
            return task.listed
    return _cause_given_by_scheduler(task) or _status_from_own_files(job, task)


def _cause_given_by_scheduler(task: _Evidence) -> TaskStatus | None:
    """Return why the scheduler ended the task, if its listing or its lines in the logs say."""
    given = _logged_causes(task.errors)
    if task.listed and _explains_the_ending(task.listed, task.exit):
        given.append(task.listed)
    for cause in _CAUSES:
        for status in given:
            if status.state is cause:
                return status
    return None


def _logged_causes(errors: str) -> list[TaskStatus]:
    endings = [logged.ended for logged in find_jobs(errors)]
    causes = [status for ending, status in _STATUS_OF_LOGGED_ENDING.items() if ending in endings]
    if "resource limit" in endings and (message := _KILLED_BY_PBS.search(errors)):
        causes.append(TaskStatus(TaskState.FAILED, message[0].strip()))
    return causes


def _explains_the_ending(listed: TaskStatus, own_exit: _Exit | None) -> bool:
    """Return whether a finished task's listing counts for more than its own files."""
    if listed.state is TaskState.FAILED:
        return listed.detail != ""
    if listed.state is TaskState.CANCELLED:
        # When an array is deleted, PBS says so also of the tasks that had already failed.
        return own_exit is None or own_exit.status in (_KILLED, _TERMINATED)
    return True


def _status_from_own_files(job: Job, task: _Evidence) -> TaskStatus:
    exit_status = task.exit.status if task.exit else None
    if job.cancelled and exit_status in (None, _KILLED, _TERMINATED):
        return TaskStatus(TaskState.CANCELLED)
    if task.exit and exit_status == _TERMINATED:
        if task.exit.seconds >= _SHARE_THAT_COUNTS_AS_THE_LIMIT * job.seconds:
            return TaskStatus(TaskState.TIME_LIMIT)
        return TaskStatus(TaskState.CANCELLED)
    if exit_status == _KILLED or task.report.out_of_memory:
        return TaskStatus(TaskState.OUT_OF_MEMORY, "most likely: the system stopped it")
    if task.report.failure:
        return TaskStatus(TaskState.FAILED, task.report.failure)
    if exit_status is not None:
        return TaskStatus(TaskState.FAILED, f"exit status {exit_status}")
    return task.listed or TaskStatus(TaskState.LOST)
