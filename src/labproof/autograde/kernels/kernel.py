"""Starting one real kernel as a child of this process."""

import os
import secrets
import signal
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_client.connect import write_connection_file

from labproof.autograde.kernels import forked_ipython
from labproof.autograde.kernels.forking import fork
from labproof.autograde.kernels.messages import RunRequest

_ANY_CHILD = -1
_STDIN = 0
_STDOUT_AND_STDERR = (1, 2)
_MAX_SOCKET_FOLDER_LENGTH = 89  # a Unix socket's whole path may be only about 100 bytes


@dataclass
class ChildKernel:
    """A kernel that is running as a child of this process."""

    pid: int | None  # None once the kernel has ended
    is_forked: bool
    connection: Mapping[str, Any]  # as in its connection file

    @property
    def key(self) -> bytes:
        return str(self.connection["key"]).encode()

    def address(self, channel: str) -> str:
        transport, host = self.connection["transport"], self.connection["ip"]
        separator = ":" if transport == "tcp" else "-"
        return f"{transport}://{host}{separator}{self.connection[f'{channel}_port']}"

    def is_alive(self) -> bool:
        # As process 1 of the sandbox we also inherit its orphans, and must reap them.
        while self.pid is not None:
            ended, _status = os.waitpid(_ANY_CHILD, os.WNOHANG)
            if ended == 0:  # no more children have ended
                return True
            if ended == self.pid:
                self.pid = None
        return False

    def interrupt(self) -> None:
        if self.pid is not None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGINT)


def start_kernel(
    request: RunRequest, temporary: Path, withheld: Sequence[int], equip: Callable[[Any], None]
) -> ChildKernel:
    """Start a kernel in the working directory, and return without waiting for it.

    Its sockets and temporary files go in `temporary`. It does not inherit the file descriptors in
    `withheld`. A kernel that is a fork calls `equip` with its shell, before any request.
    """
    # Not every kind of kernel can use Unix sockets.
    is_ipython = any("ipykernel" in word for word in request.kernel.argv)
    transport, host = "tcp", "127.0.0.1"
    if is_ipython and len(str(temporary)) <= _MAX_SOCKET_FOLDER_LENGTH:
        transport, host = "ipc", str(temporary / ".kernel")
    file, connection = write_connection_file(
        str(temporary / ".kernel.json"),
        transport=transport,
        ip=host,
        key=secrets.token_hex().encode(),
    )
    argv = [word.replace("{connection_file}", file) for word in request.kernel.argv]
    is_forked = request.kernel.forked and forked_ipython.can_serve_this_folder()

    def become_kernel() -> None:
        _set_up_process(request, temporary, withheld)
        if not is_forked:
            os.execvp(argv[0], argv)
        app = forked_ipython.initialized(argv)
        equip(app.shell)
        app.start()

    return ChildKernel(fork(become_kernel), is_forked, connection)


def _set_up_process(request: RunRequest, temporary: Path, withheld: Sequence[int]) -> None:
    _detach(withheld)
    _limit_files(request.sandbox.disk_bytes)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.update(
        request.kernel.env,
        TMPDIR=str(temporary),
        JPY_PARENT_PID=str(os.getppid()),
        JPY_SESSION_NAME=os.path.abspath(request.file_name),
    )
    tempfile.tempdir = None  # so that it reads TMPDIR again


def _detach(withheld: Sequence[int]) -> None:
    """Leave the client's process group, and let go of its files and standard streams."""
    os.setsid()
    for descriptor in withheld:
        os.close(descriptor)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in _STDOUT_AND_STDERR:
        os.dup2(nowhere, stream)
    # As in Jupyter, stdin is a pipe that nobody writes to.
    reading_end, writing_end = os.pipe()
    os.dup2(reading_end, _STDIN)
    for descriptor in (nowhere, reading_end, writing_end):
        os.close(descriptor)


def _limit_files(disk_bytes: int) -> None:
    """Forbid core dumps, and let no file grow more than `disk_bytes` past the largest given."""
    import resource  # which Windows lacks

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    largest_given = max((path.stat().st_size for path in Path().iterdir()), default=0)
    limit = largest_given + disk_bytes
    inherited_limit, _hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    if inherited_limit != resource.RLIM_INFINITY:
        limit = min(limit, inherited_limit)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
