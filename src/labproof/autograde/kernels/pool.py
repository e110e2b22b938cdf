"""The grader's handle on the nursery."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from labproof.autograde.kernels.messages import PRELOAD, RUN, RunRequest, RunResult, receive, send
from labproof.autograde.sandbox import view

_MAX_RESTARTS = 4


class Pool:
    """Runs notebooks for any number of threads. Closing it ends every notebook that is running."""

    def __init__(self, folder: Path, more_variables: Sequence[str] = ()) -> None:
        self._home = folder / "home"
        self._home.mkdir()
        self._environment = view.environment(self._home, more_variables)
        self._imports: list[list[str]] = []
        self._threaded: set[str] = set()
        self._lock = threading.Lock()
        self._open: set[socket.socket] = set()
        self._start()

    def preload(self, imports: list[list[str]]) -> None:
        """Import these ahead, except for packages that start threads or crash. Call when idle."""
        self._imports += imports
        for _ in range(_MAX_RESTARTS):
            wanted = [each for each in self._imports if _package(each[0]) not in self._threaded]
            try:
                culprit = self._ask(PRELOAD, wanted)
            except (EOFError, OSError):
                break
            if not culprit:
                return
            self._threaded.add(_package(culprit))
            self._restart()
        self._imports = []
        self._restart()

    def run(self, job: RunRequest, notebook: Any) -> RunResult:
        cells = [
            {"cell_type": c.cell_type, "source": c.source, "metadata": c.metadata, "outputs": []}
            for c in notebook.cells
        ]
        try:
            return RunResult(**self._ask(RUN, asdict(job), {"cells": cells, "metadata": {}}))
        except (EOFError, OSError):
            return RunResult(failure="could not be run: the process that runs notebooks has ended")

    def close(self) -> None:
        self._nursery.kill()
        self._nursery.wait()
        with self._lock:
            self._control.close()
            for channel in self._open:
                with suppress(OSError):
                    channel.shutdown(socket.SHUT_RDWR)

    def _ask(self, request: bytes, *messages: object) -> Any:
        ours, theirs = socket.socketpair()
        with ours, Connection(os.dup(ours.fileno())) as connection:
            with theirs, self._lock:
                socket.send_fds(self._control, [request], [theirs.fileno()])
                self._open.add(ours)
            try:
                with suppress(ConnectionError):  # a sandbox that fails early answers unasked
                    for message in messages:
                        send(connection, message)
                return receive(connection)
            finally:
                with self._lock:
                    self._open.discard(ours)

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        arguments = [str(theirs.fileno()), str(self._home.parent)]
        with theirs:
            self._nursery = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.nursery", *arguments],
                env=self._environment,
                cwd=self._home,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def _restart(self) -> None:
        self.close()
        self._start()


def isolation_problem() -> str:
    """Why student code cannot be isolated on this machine; nothing if it can."""
    if sys.platform != "linux":
        return "isolation needs Linux"
    with tempfile.TemporaryDirectory() as scratch:
        probe = [sys.executable, "-P", "-m", "labproof.autograde.sandbox.probe", scratch]
        result = subprocess.run(probe, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        return f"this system does not allow user namespaces ({cause})"
    return ""


def _package(module: str) -> str:
    return module.partition(".")[0]
