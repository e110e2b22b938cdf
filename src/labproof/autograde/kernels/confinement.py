"""Putting one notebook in its sandbox, in two steps: the supervisor's, and then the client's."""

import os
import platform
import re
import sys
from pathlib import Path

from labproof.autograde.kernels.messages import RunRequest, Sandbox
from labproof.autograde.kernels.scratch import Scratch
from labproof.autograde.sandbox import account, jail, linux
from labproof.system.process_tree import die_with_parent

_OUR_PROCESSES = 3  # the supervisor, the client and the judge
_THREADS_FOR_EACH_PROCESS = 16
# Before this version, Linux would count all of the user's processes, in the sandbox or not.
_LINUX_THAT_COUNTS_BY_NAMESPACE = (5, 14)


def prepare_supervisor(sandbox: Sandbox, scratch: Scratch) -> None:
    """Make sure that whatever this process starts stays its descendant, and isolate it if asked."""
    if sandbox.isolated:
        jail.enter_namespaces(str(scratch.path), size=scratch.bytes_needed())
    elif sys.platform == "linux":
        linux.adopt_orphans()


def confine_client(request: RunRequest, scratch: Scratch) -> Path:
    """Move this process into the notebook's folder, and lock it in if the request is isolated.

    Returns the folder for temporary files, by the path that it has from then on.
    """
    sandbox = request.sandbox
    if not sandbox.isolated:
        if user := account.requested():
            _become_another_user(user, sandbox, scratch)
        os.chdir(scratch.work)
        return scratch.temporary
    jail.lock_in(
        str(scratch.new_root),
        readable=sandbox.readable,
        hidden=sandbox.hidden,
        writable={
            "/tmp": str(scratch.temporary),
            "/dev/shm": str(scratch.shared_memory),
            str(Path.home()): str(scratch.home),
            request.workdir: str(scratch.work),
        },
        filtered=sandbox.filtered,
        gpu=sandbox.gpu,
    )
    os.chdir(request.workdir)
    if _linux_version() >= _LINUX_THAT_COUNTS_BY_NAMESPACE:
        _cap_processes(sandbox.processes)
    return Path("/tmp")


def clear_up_after_client(sandbox: Sandbox) -> None:
    """Leave the next notebook nothing of this one's. Its processes must have ended."""
    if not sandbox.isolated and (user := account.requested()):
        account.remove_leftovers(user)


def _become_another_user(user: int, sandbox: Sandbox, scratch: Scratch) -> None:
    account.hand_over(scratch.path, user)
    account.become(user, home=scratch.home)
    die_with_parent()  # a change of user cancels that request
    _cap_processes(sandbox.processes)


def _cap_processes(processes: int) -> None:
    """Set a hard stop for a burst between the watchdog's counts. It counts threads as well."""
    import resource  # which Windows lacks

    limit = (processes + _OUR_PROCESSES) * _THREADS_FOR_EACH_PROCESS
    _soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NPROC)
    if hard_limit != resource.RLIM_INFINITY:
        limit = min(limit, hard_limit)
    resource.setrlimit(resource.RLIMIT_NPROC, (limit, limit))


def _linux_version() -> tuple[int, int]:
    major, minor, *_ = re.findall(r"\d+", platform.release())
    return int(major), int(minor)
