"""One notebook's keeper: builds its sandbox, holds it to the limits and ends what it started."""

import json
import os
import platform
import re
import resource
import select
import shutil
import sys
import tempfile
import time
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import IO

from labproof.autograde.kernels.client import execute
from labproof.autograde.kernels.kernel import start_kernel
from labproof.autograde.kernels.messages import (
    Kernel,
    RunRequest,
    RunResult,
    Sandbox,
    fork,
    receive,
    send,
)
from labproof.autograde.sandbox import jail, linux, watchdog
from labproof.errors import LabproofError
from labproof.system.listing import copy_files, list_files

_PAGE = resource.getpagesize()
_THREADS_EACH = 16


def supervise(grader: Connection) -> None:
    os.setsid()
    fields = receive(grader)
    parts = {"sandbox": Sandbox(**fields["sandbox"]), "kernel": Kernel(**fields["kernel"])}
    job = RunRequest(**fields | parts)
    with tempfile.TemporaryFile() as answer:
        scratch = Path(tempfile.mkdtemp(dir=Path.home().parent))
        try:
            ran = _run(job, grader, scratch, answer)
        except (OSError, ValueError, LabproofError) as error:
            ran = RunResult(failure=f"could not be run ({error})")
        finally:
            if os.path.ismount(scratch):
                linux.unmount(str(scratch))
            shutil.rmtree(scratch, ignore_errors=True)
    send(grader, vars(ran))


def _run(job: RunRequest, grader: Connection, scratch: Path, answer: IO[bytes]) -> RunResult:
    sandbox, folder = job.sandbox, Path(job.folder)
    given = list_files(folder).sizes
    home_files = list_files(Path.home()).sizes  # what imports left there, such as a font cache
    if sandbox.isolated:
        sizes = [*given.values(), *home_files.values()]
        jail.enter_namespaces(
            str(scratch), sum(sizes) + _PAGE * len(sizes) + (sandbox.disk_mb << 20)
        )
    elif sys.platform == "linux":
        linux.adopt_orphans()
    for name in ("work", "tmp", "shm", "home", "root"):
        (scratch / name).mkdir()
    copy_files(folder, given, scratch / "work")
    copy_files(Path.home(), home_files, scratch / "home")

    finished, finish = os.pipe()
    fork(lambda: _inside(job, grader, scratch, answer, finish))
    os.close(finish)
    try:
        failure = _watch(sandbox, grader, finished)
    finally:
        watchdog.kill_descendants()
    answer.seek(0)
    if failure or not (text := answer.read()):
        return RunResult(failure=failure or "ended the process that was running it")
    ran = RunResult(**json.loads(text))
    ran.disk_full = not _keep_new_files(scratch / "work", folder, given, sandbox.disk_mb << 20)
    return ran


def _watch(sandbox: Sandbox, grader: Connection, finished: int) -> str:
    deadline, pause = time.monotonic() + sandbox.seconds, 0.2
    while not wait([finished], pause):
        start = time.monotonic()
        if _hung_up(grader):
            raise EOFError
        if start > deadline:
            return f"ran for more than {sandbox.seconds} s (c.LabProof.seconds)"
        if problem := watchdog.over_limit(sandbox.processes, sandbox.memory_mb):
            return problem
        pause = min(max(0.1, 20 * (time.monotonic() - start)), 1)  # counting can be slow
    return ""


def _hung_up(grader: Connection) -> bool:
    poller = select.poll()
    poller.register(grader, select.POLLHUP)
    return bool(poller.poll(0))


def _inside(
    job: RunRequest, grader: Connection, scratch: Path, answer: IO[bytes], finish: int
) -> None:
    try:
        private = _confine(job, scratch)
        manager = start_kernel(job, private, unshared=[grader.fileno(), answer.fileno(), finish])
        if sys.platform == "linux":
            linux.forbid_tracing()
        # Read only now, so that the kernel's memory never held the tests before they run.
        ran = execute(receive(grader), manager, job)
    except OSError as error:
        ran = RunResult(failure=f"could not be run ({error})")
    answer.write(json.dumps(vars(ran)).encode())
    answer.flush()
    os.close(finish)


def _confine(job: RunRequest, scratch: Path) -> Path:
    """Returns a folder for the kernel's sockets."""
    sandbox = job.sandbox
    if sys.platform == "linux":
        linux.die_with_parent()
    if not sandbox.isolated:
        os.chdir(scratch / "work")
        return scratch / "tmp"
    inside = {"/tmp": "tmp", "/dev/shm": "shm", str(Path.home()): "home", job.workdir: "work"}
    writable = {path: str(scratch / name) for path, name in inside.items()}
    jail.lock_in(str(scratch / "root"), sandbox.readable, sandbox.hidden, writable)
    os.chdir(job.workdir)
    # A hard stop between the watchdog's counts. Older kernels would count the whole user.
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (5, 14):
        most = (sandbox.processes + 2) * _THREADS_EACH
        _, hard = resource.getrlimit(resource.RLIMIT_NPROC)
        most = most if hard == resource.RLIM_INFINITY else min(most, hard)
        resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
    return Path("/tmp")


def _keep_new_files(work: Path, folder: Path, given: dict[str, int], limit: int) -> bool:
    """Bring back what the code wrote, for the next notebook. False if it is too much to keep."""
    try:
        sizes = list_files(work, ["__pycache__", "*.ipynb"]).sizes
    except LabproofError:
        return False
    if sum(size - given.get(name, 0) for name, size in sizes.items()) > 0.95 * limit:
        return False
    changed = [
        name
        for name in sizes
        if name not in given
        or (work / name).stat().st_mtime_ns != (folder / name).stat().st_mtime_ns
    ]
    copy_files(work, changed, folder)
    return True
