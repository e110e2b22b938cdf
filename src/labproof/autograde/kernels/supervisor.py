"""One notebook's keeper: builds its sandbox, holds it to the limits and ends what it started."""

import json
import os
import select
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from typing import IO

from labproof.autograde.judge.plan import Plan
from labproof.autograde.kernels.client import equip, execute
from labproof.autograde.kernels.confinement import (
    clear_up_after_client,
    confine_client,
    prepare_supervisor,
)
from labproof.autograde.kernels.forking import fork
from labproof.autograde.kernels.judging import Arrivals, JudgeProcess
from labproof.autograde.kernels.kernel import start_kernel
from labproof.autograde.kernels.messages import RunRequest, RunResult, receive, send
from labproof.autograde.kernels.scratch import DiskFull, Scratch, empty_scratch
from labproof.autograde.sandbox import linux, watchdog
from labproof.errors import LabproofError
from labproof.system.process_tree import die_with_parent, kill_child, kill_descendants

# Seconds between checks of the limits. A check can be slow, so the pause grows with it.
_FIRST_PAUSE = 0.5  # most notebooks are over by then
_SHORTEST_PAUSE = 0.1
_LONGEST_PAUSE = 1.0
_PAUSE_TO_CHECK_RATIO = 50


@dataclass(frozen=True)
class _ClientChannels:
    """The client's ways out of the sandbox. The kernel, which runs student code, gets none."""

    grader: Connection  # the notebook comes from here
    result_file: IO[bytes]
    running_pipe: int  # closed once the result is written, or when the client dies

    def descriptors(self) -> list[int]:
        return [self.grader.fileno(), self.result_file.fileno(), self.running_pipe]


def supervise(grader: Connection) -> None:
    """Take one request from the grader, run its notebook, and send back the result."""
    os.setsid()
    request = RunRequest.from_dict(receive(grader))
    try:
        with tempfile.TemporaryFile() as result_file, empty_scratch(request) as scratch:
            result = _run(request, scratch, grader, result_file)
    except (OSError, ValueError, LabproofError) as error:
        result = _could_not_run(error)
    send(grader, vars(result))


def _run(
    request: RunRequest, scratch: Scratch, grader: Connection, result_file: IO[bytes]
) -> RunResult:
    prepare_supervisor(request.sandbox, scratch)
    scratch.fill()

    our_end, clients_end = os.pipe()
    channels = _ClientChannels(grader=grader, result_file=result_file, running_pipe=clients_end)
    client = fork(lambda: _become_client(request, scratch, channels))
    os.close(clients_end)
    try:
        exceeded_limit = _watch(request, grader, running_pipe=our_end)
    finally:
        if request.sandbox.isolated:
            # All else in its namespace dies with it, so no search of /proc (6 ms) is needed.
            kill_child(client)
        else:
            kill_descendants()
        clear_up_after_client(request.sandbox)
    if exceeded_limit:
        return RunResult(failure=exceeded_limit)

    result = _read_result(result_file)
    if result is None:
        return RunResult(failure="ended the process that was running it")
    try:
        scratch.keep_written_files()
    except DiskFull:
        return replace(result, disk_full=True)
    return result


def _watch(request: RunRequest, grader: Connection, running_pipe: int) -> str | None:
    """Wait for the client to finish. If the notebook goes over a limit first, say which.

    Raises `EOFError` if the grader has gone.
    """
    sandbox = request.sandbox
    our_processes = 2 if request.has_judge else 1  # the client, and the judge
    deadline = time.monotonic() + sandbox.seconds
    pause = _FIRST_PAUSE
    while not wait([running_pipe], timeout=pause):
        check_start = time.monotonic()
        if _has_hung_up(grader):
            raise EOFError
        if check_start > deadline:
            return f"ran for more than {sandbox.seconds} s (c.LabProof.seconds)"
        exceeded_limit = watchdog.exceeded_limit(
            sandbox.processes, sandbox.memory_mb, our_processes
        )
        if exceeded_limit:
            return exceeded_limit
        pause = _pause_after(check_seconds=time.monotonic() - check_start)
    return None


def _pause_after(check_seconds: float) -> float:
    pause = max(_PAUSE_TO_CHECK_RATIO * check_seconds, _SHORTEST_PAUSE)
    return min(pause, _LONGEST_PAUSE)


def _has_hung_up(grader: Connection) -> bool:
    poller = select.poll()
    poller.register(grader, select.POLLHUP)
    events = poller.poll(0)
    return len(events) > 0


def _read_result(result_file: IO[bytes]) -> RunResult | None:
    """Read what the client wrote, or return None if it died before writing anything."""
    result_file.seek(0)
    text = result_file.read()
    if not text:
        return None
    return RunResult(**json.loads(text))


def _become_client(request: RunRequest, scratch: Scratch, channels: _ClientChannels) -> None:
    """Enter the sandbox, run the notebook in a kernel, and leave the result for the supervisor."""
    try:
        die_with_parent()
        temporary = confine_client(request, scratch)
        arrivals = Arrivals() if request.has_judge else None
        withheld = channels.descriptors() + ([arrivals.ours.fileno()] if arrivals else [])
        kernel = start_kernel(
            request, temporary, withheld, equip=lambda shell: equip(shell, request, arrivals)
        )
        if sys.platform == "linux":
            linux.forbid_tracing()
        # Read only after the fork, so that the kernel's memory holds no test before it runs.
        notebook = receive(channels.grader)
        judge = None
        if arrivals:
            arrivals.kernel_has_started()
            plan = Plan.from_dict(receive(channels.grader))
            judge = JudgeProcess(plan, arrivals, request.kernel.env, temporary, withheld)
        result = execute(notebook, kernel, request, judge)
    except OSError as error:
        result = _could_not_run(error)
    try:
        _write_result(result, channels.result_file)
    except OSError as error:  # the disk is full, or the grader has a limit on the size of a file
        _write_result(_could_not_run(error), channels.result_file)
    os.close(channels.running_pipe)


def _write_result(result: RunResult, result_file: IO[bytes]) -> None:
    with open(result_file.fileno(), "wb", closefd=False) as file:
        file.seek(0)
        file.truncate()
        file.write(json.dumps(vars(result)).encode())


def _could_not_run(error: Exception) -> RunResult:
    return RunResult(failure=f"could not be run ({error})")
