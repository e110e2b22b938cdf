"""Starting one real kernel as a child of this process."""

import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import ipykernel_launcher  # type: ignore[import-untyped]
from ipykernel.kernelapp import IPKernelApp
from jupyter_client.manager import AsyncKernelManager

from labproof.autograde.kernels.forking import fork
from labproof.autograde.kernels.messages import RunRequest

_ANY_CHILD = -1
_STDIN = 0
_STDOUT_AND_STDERR = (1, 2)
_MAX_SOCKET_FOLDER_LENGTH = 89  # a Unix socket's whole path may be only about 100 bytes


class ChildKernel(AsyncKernelManager):
    """What nbclient needs of a kernel manager, for a kernel that is already running."""

    pid: int | None = None  # None once the kernel has ended

    @property
    def has_kernel(self) -> bool:
        return True

    async def _async_is_alive(self) -> bool:
        """Whether the kernel still runs. jupyter_client's clients call this private method."""
        # As process 1 of the sandbox we also inherit its orphans, and must reap them.
        while self.pid is not None:
            ended, _status = os.waitpid(_ANY_CHILD, os.WNOHANG)
            if ended == 0:  # no more children have ended
                return True
            if ended == self.pid:
                self.pid = None
        return False

    is_alive = _async_is_alive

    async def interrupt_kernel(self) -> None:  # type: ignore[override]
        if self.pid is not None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGINT)


def start_kernel(request: RunRequest, temporary: Path, withheld: Sequence[int]) -> ChildKernel:
    """Start a kernel in the working directory, and return its manager without waiting for it.

    Its sockets and temporary files go in `temporary`. It does not inherit the file descriptors in
    `withheld`.
    """
    manager = ChildKernel(connection_file=str(temporary / ".kernel.json"))
    # Not every kind of kernel can use Unix sockets.
    is_ipython = any("ipykernel" in word for word in request.kernel.argv)
    if is_ipython and len(str(temporary)) <= _MAX_SOCKET_FOLDER_LENGTH:
        manager.transport = "ipc"
        manager.ip = str(temporary / ".kernel")
    manager.write_connection_file()
    argv = [
        word.replace("{connection_file}", manager.connection_file) for word in request.kernel.argv
    ]
    manager.pid = fork(lambda: _become_kernel(request, argv, temporary, withheld))
    return manager


def _become_kernel(
    request: RunRequest, argv: list[str], temporary: Path, withheld: Sequence[int]
) -> None:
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

    if request.kernel.forked and not _has_module_named_like_a_loaded_one():
        _run_ipython_in_this_process(argv)
    else:
        os.execvp(argv[0], argv)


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


def _has_module_named_like_a_loaded_one() -> bool:
    """Whether the student has a module, say torch.py, that only a fresh Python would import."""
    return any(_is_module(path) and path.stem in sys.modules for path in Path().iterdir())


def _is_module(path: Path) -> bool:
    return path.suffix == ".py" or (path / "__init__.py").exists()


def _run_ipython_in_this_process(argv: list[str]) -> None:
    """Do as `python -m ipykernel_launcher` would, had it been started in this folder."""
    reseed()
    _resolve_python_path_again()
    # What comes before `-f CONNECTION_FILE` is for Python itself, which is running already.
    options = argv[argv.index("-f") :]
    sys.orig_argv = argv
    sys.argv = [ipykernel_launcher.__file__, *options]
    IPKernelApp.launch_instance(options)


def _resolve_python_path_again() -> None:
    """A relative entry of PYTHONPATH means this folder, and not the nursery's, which is home."""
    if python_path := os.environ.get("PYTHONPATH"):
        moved = {
            os.path.abspath(Path.home() / entry): os.path.abspath(entry)
            for entry in python_path.split(os.pathsep)
        }
        sys.path[:] = [moved.get(entry, entry) for entry in sys.path]


def reseed() -> None:
    """Give NumPy and PyTorch new seeds, which all forks would share. Python reseeds `random`."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()
