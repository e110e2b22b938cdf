"""The client's handle on the judge: starting it, and connecting it to the kernel for one test."""

import json
import os
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from labproof.autograde.judge import program
from labproof.autograde.judge.plan import Plan
from labproof.autograde.judge.session import Request
from labproof.autograde.kernels.forking import fork, reseed
from labproof.system.process_tree import die_with_parent

_SECONDS_TO_STOP = 5


class JudgeLost(Exception):
    """The judge has died or hangs. The text completes a sentence that starts with a notebook."""


class Arrivals:
    """The socket on which the kernel gets its connections. Make it before the kernel starts."""

    def __init__(self) -> None:
        self.ours, self._kernels = socket.socketpair()
        self._kernels.set_inheritable(True)
        self.kernels_descriptor = self._kernels.fileno()

    def kernel_has_started(self) -> None:
        self._kernels.close()


class JudgeProcess:
    def __init__(
        self,
        plan: Plan,
        arrivals: Arrivals,
        variables: dict[str, str],
        temporary: Path,
        withheld: Sequence[int],
    ) -> None:
        """Fork the judge. It does not inherit the file descriptors in `withheld`."""
        self.tests = plan.tests.keys()
        self.arrivals = arrivals
        self._control, judges = socket.socketpair()

        def become_judge() -> None:
            die_with_parent()
            for descriptor in (*withheld, self._control.fileno()):
                os.close(descriptor)
            reseed()
            program.serve(judges, plan, variables, temporary)

        with judges:
            self._pid = fork(become_judge)
        self._messages = Connection(os.dup(self._control.fileno()))

    @contextmanager
    def connected(self, request: Request) -> Iterator[None]:
        """Start a test. The caller makes the kernel serve it, and the two are parted after that."""
        judges, kernels = socket.socketpair()
        with kernels:
            try:
                with judges:
                    socket.send_fds(self._control, [b"t"], [judges.fileno()])
                self._messages.send_bytes(json.dumps(asdict(request)).encode())
            except OSError as error:
                raise JudgeLost(f"ended the judge before test {request.name}") from error
            with suppress(OSError):  # the kernel has closed its end, and its cell will fail
                socket.send_fds(self.arrivals.ours, [b"t"], [kernels.fileno()])
            try:
                yield
            finally:
                with suppress(OSError):
                    kernels.shutdown(socket.SHUT_RDWR)

    def is_done_within(self, seconds: float | None) -> bool:
        return self._messages.poll(seconds)

    def interrupt(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGINT)

    def judgement(self, test: str) -> dict[str, Any]:
        """Return the fields of a `Judgement`, for a test that is done or has been interrupted."""
        if not self.is_done_within(_SECONDS_TO_STOP):
            raise JudgeLost(f"timed out in test {test}, and the judge could not be interrupted")
        try:
            return dict(json.loads(self._messages.recv_bytes()))
        except (EOFError, OSError) as error:
            raise JudgeLost(f"ended the judge in test {test}") from error
