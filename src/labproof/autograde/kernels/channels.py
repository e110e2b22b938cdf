"""Talking to a kernel over its shell and output sockets, one request at a time.

jupyter_client's own clients would do, but setting one up and running its event loop costs a tenth
of a short notebook's time.
"""

import math
import time
from collections.abc import Callable
from typing import Any

import zmq
from jupyter_client.session import Session

from labproof.autograde.kernels.kernel import ChildKernel

Message = dict[str, Any]

_SECONDS_BETWEEN_CHECKS = 0.2  # of whether the kernel still runs
_SECONDS_TO_SUBSCRIBE = 0.05
_SECONDS_FOR_LAST_OUTPUT = 15


class KernelDied(Exception):
    """The kernel has ended, or never answered."""


class KernelHangs(Exception):
    """A cell has replied or been interrupted, and still does not end."""


class Channels:
    def __init__(self, kernel: ChildKernel) -> None:
        self._kernel = kernel
        self._kernel_runs = True
        self._next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
        self.session = Session(key=kernel.key)
        self.shell_channel = self  # nbclient's Output widgets call `shell_channel.send`

        # The process's own, which is never garbage. Collecting a context can block for ever.
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        context.setsockopt(zmq.RECONNECT_IVL, 5)  # milliseconds; the default is 100
        self._shell = context.socket(zmq.DEALER)
        self._shell.connect(kernel.address("shell"))
        self._outputs = context.socket(zmq.SUB)
        self._outputs.subscribe(b"")
        self._outputs.connect(kernel.address("iopub"))

    def wait_until_ready(self, seconds: int) -> dict[str, Any]:
        """Return what the kernel says about itself, or raise `KernelDied`."""
        deadline = time.monotonic() + seconds
        while True:
            self.send(self.session.msg("kernel_info_request"))
            reply = self._receive([self._shell], deadline)
            if reply is None:
                raise KernelDied
            # Until some output has come, we may not be subscribed yet, and would lose a cell's.
            if self._receive([self._outputs], time.monotonic() + _SECONDS_TO_SUBSCRIBE):
                return dict(reply["content"])

    def send(self, message: Message) -> None:
        self.session.send(self._shell, message)

    def run_silently(self, code: str) -> None:
        """This leaves no history behind. The kernel takes requests in order, so none waits."""
        self.send(self._request(code, {}, silent=True))

    def run_cell(
        self,
        code: str,
        metadata: dict[str, Any],
        seconds: int | None,
        take_output: Callable[[Message], object],
    ) -> dict[str, Any] | None:
        """Return the kernel's reply, or None if the cell was interrupted after `seconds`."""
        request = self._request(code, metadata, silent=False)
        self.send(request)
        deadline = time.monotonic() + (seconds or math.inf)
        reply = None
        unfinished = [self._outputs, self._shell]
        while unfinished:
            message = self._receive(unfinished, deadline)
            if message is None:
                if self._shell not in unfinished:
                    raise KernelHangs
                self._kernel.interrupt()
                unfinished.remove(self._shell)
                deadline = time.monotonic() + _SECONDS_FOR_LAST_OUTPUT
            elif message["parent_header"].get("msg_id") != request["msg_id"]:
                continue
            elif message["socket"] is self._shell:
                reply = message["content"]
                unfinished.remove(self._shell)
                deadline = time.monotonic() + _SECONDS_FOR_LAST_OUTPUT
            elif _says_idle(message):
                unfinished.remove(self._outputs)
            else:
                take_output(message)
        return reply

    def _request(self, code: str, metadata: dict[str, Any], silent: bool) -> Message:
        content = {
            "code": code,
            "silent": silent,
            "store_history": not silent,
            "user_expressions": {},
            "allow_stdin": False,
            "stop_on_error": False,
        }
        return self.session.msg("execute_request", content, metadata=metadata)

    def _receive(self, sockets: list[zmq.Socket[bytes]], deadline: float) -> Message | None:
        """Return the next message, with the socket that it came on, or None at the deadline."""
        while (now := time.monotonic()) < deadline:
            if now >= self._next_check:
                self._kernel_runs = self._kernel.is_alive()
                self._next_check = now + _SECONDS_BETWEEN_CHECKS
            pause = min(deadline - now, _SECONDS_BETWEEN_CHECKS)
            readable, _, _ = zmq.select(sockets, [], [], pause)
            if readable:
                # The shell goes first, so that no flood of output hides a reply.
                socket = self._shell if self._shell in readable else self._outputs
                _, message = self.session.recv(socket, mode=0)
                assert message
                return message | {"socket": socket}
            if not self._kernel_runs:  # and all that it sent has been read
                raise KernelDied
        return None


def _says_idle(message: Message) -> bool:
    is_status = message["msg_type"] == "status"
    return bool(is_status and message["content"]["execution_state"] == "idle")
