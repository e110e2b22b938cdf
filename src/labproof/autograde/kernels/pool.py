"""The grader's handle on the nursery."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labproof.autograde.judge.plan import Plan
from labproof.autograde.kernels.messages import (
    PRELOAD,
    RUN,
    Import,
    RunRequest,
    RunResult,
    package_of,
    receive,
    send,
    without_packages,
)
from labproof.autograde.sandbox import view
from labproof.system.platforms import require_unix

if TYPE_CHECKING:  # `labproof doctor` imports this module, and nbformat takes seconds to load
    from nbformat import NotebookNode

_MAX_PRELOAD_ATTEMPTS = 4


class Pool:
    """Runs notebooks for any number of threads. Closing it ends every notebook that is running.

    It keeps its files in `folder`, which is deleted if the grader is killed. `more_variables` are
    patterns for variables that student code may see besides the usual ones.
    """

    def __init__(self, folder: Path, more_variables: Sequence[str] = ()) -> None:
        require_unix("Grading")
        self._folder = folder
        self._home = folder / "home"
        self._home.mkdir()
        self._environment = view.environment(self._home, more_variables)
        self._imports: list[Import] = []
        self._models: list[str] = []
        self._packages_with_threads: set[str] = set()
        self._lock = threading.Lock()
        self._open_sockets: dict[socket.socket, str] = {}  # with the folder that each runs in
        self._start_nursery()

    def preload(self, imports: list[Import], models: Sequence[str] = ()) -> None:
        """Import these ahead, for all later notebooks. Call this only while none is running.

        `models` are for `judge.preloaded`. A package or a model that starts a thread is left out.
        If too many do, or an import crashes the nursery, nothing is imported ahead.
        """
        self._imports += imports
        self._models += models
        for _ in range(_MAX_PRELOAD_ATTEMPTS):
            wanted = without_packages(self._imports, self._packages_with_threads)
            try:
                starts_a_thread = self._ask(PRELOAD, [wanted, self._models])
            except (EOFError, OSError):
                break
            if starts_a_thread is None:
                return
            if starts_a_thread in self._models:
                self._models = []
            else:
                self._packages_with_threads.add(package_of(starts_a_thread))
            self._restart_nursery()
        self._imports = []
        self._models = []
        self._restart_nursery()

    def run(self, job: RunRequest, notebook: "NotebookNode", plan: Plan | None = None) -> RunResult:
        """Run a notebook in a new kernel, and wait for the result. `notebook` is not changed."""
        messages = [asdict(replace(job, has_judge=plan is not None)), _without_outputs(notebook)]
        if plan:
            messages.append(asdict(plan))
        try:
            fields = self._ask(RUN, *messages, folder=job.folder)
        except (EOFError, OSError):
            return RunResult(failure="could not be run: the process that runs notebooks has ended")
        return RunResult(**fields)

    @property
    def is_alive(self) -> bool:
        return self._nursery.poll() is None

    def interrupt(self, folder: Path) -> None:
        """End the notebook that is running in this folder, if one is. Its run gives a failure."""
        with self._lock:
            for open_socket, its_folder in self._open_sockets.items():
                if its_folder == str(folder):
                    with suppress(OSError):
                        open_socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Kill the nursery, and hang up on each supervisor, which then ends its notebook."""
        self._nursery.kill()
        self._nursery.wait()
        with self._lock:
            self._control.close()
            for open_socket in self._open_sockets:
                with suppress(OSError):
                    open_socket.shutdown(socket.SHUT_RDWR)

    def _ask(self, request: bytes, *messages: object, folder: str = "") -> Any:
        """Make a request of the nursery, send the messages that follow it, and return the reply."""
        with self._connection_for(request, folder) as connection:
            # A sandbox that fails early replies and hangs up without reading all of them.
            with suppress(ConnectionError):
                for message in messages:
                    send(connection, message)
            return receive(connection)

    @contextmanager
    def _connection_for(self, request: bytes, folder: str) -> Iterator[Connection]:
        """Hand the nursery one end of a new socket along with the request, and yield the other."""
        ours, theirs = socket.socketpair()
        with ours, Connection(os.dup(ours.fileno())) as connection:
            with theirs, self._lock:
                socket.send_fds(self._control, [request], [theirs.fileno()])
                self._open_sockets[ours] = folder
            try:
                yield connection
            finally:
                with self._lock:
                    del self._open_sockets[ours]

    def _start_nursery(self) -> None:
        self._control, theirs = socket.socketpair()
        # Without -P, which every kernel would inherit. It starts in a folder of our own.
        program = [sys.executable, "-m", "labproof.autograde.kernels.nursery"]
        with theirs:
            self._nursery = subprocess.Popen(
                [*program, str(theirs.fileno()), str(self._folder)],
                env=self._environment,
                cwd=self._home,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def _restart_nursery(self) -> None:
        self.close()
        self._start_nursery()


@dataclass(frozen=True)
class SandboxProblems:
    """Why a sandbox cannot be had, or else why it cannot have its filter. "" is no problem."""

    isolation: str = ""
    call_filter: str = ""


def isolation_problem() -> str:
    """Say why student code cannot be isolated on this machine, or return "" if it can."""
    return sandbox_problems().isolation


def sandbox_problems() -> SandboxProblems:
    """Try to build a sandbox on this machine, and say what it lacks."""
    if sys.platform != "linux":
        return SandboxProblems(isolation="isolation needs Linux")
    with tempfile.TemporaryDirectory() as scratch:
        # -P keeps the working directory off its `sys.path`.
        probe = [sys.executable, "-P", "-m", "labproof.autograde.sandbox.probe", scratch]
        result = subprocess.run(probe, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return SandboxProblems(call_filter=result.stdout.strip())
    _, _, last_line = result.stderr.strip().rpartition("\n")
    return SandboxProblems(isolation=f"this system does not allow user namespaces ({last_line})")


def _without_outputs(notebook: "NotebookNode") -> dict[str, Any]:
    """Copy only as much of a notebook as is needed to run it."""
    cells = [
        {
            "cell_type": cell.cell_type,
            "source": cell.source,
            "metadata": cell.metadata,
            "outputs": [],
        }
        for cell in notebook.cells
    ]
    return {"cells": cells, "metadata": {}}
