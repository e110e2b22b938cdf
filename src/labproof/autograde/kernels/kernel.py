"""Starting one real kernel as a child of this process."""

import os
import resource
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ipykernel.kernelapp import IPKernelApp
from jupyter_client.manager import AsyncKernelManager

from labproof.autograde.kernels.messages import RunRequest, fork


class ChildKernel(AsyncKernelManager):
    """What nbclient needs of a manager, for a kernel that is already running."""

    pid = 0

    @property
    def has_kernel(self) -> bool:
        return True

    async def _async_is_alive(self) -> bool:
        # As process 1 of the sandbox we also inherit its orphans, and must reap them.
        while self.pid and (ended := os.waitpid(-1, os.WNOHANG)[0]):
            if ended == self.pid:
                self.pid = 0
        return bool(self.pid)

    is_alive = _async_is_alive

    async def interrupt_kernel(self) -> None:  # type: ignore[override]
        if self.pid:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGINT)


def start_kernel(job: RunRequest, folder: Path, unshared: Sequence[int]) -> ChildKernel:
    """`unshared` are the file descriptors that the kernel must not inherit."""
    manager = ChildKernel(connection_file=str(folder / ".kernel.json"))
    # A socket's path may be only about 100 bytes, and not every kind of kernel can use one.
    if "ipykernel" in " ".join(job.kernel.argv) and len(str(folder)) < 90:
        manager.transport, manager.ip = "ipc", str(folder / ".kernel")
    manager.write_connection_file()
    argv = [part.replace("{connection_file}", manager.connection_file) for part in job.kernel.argv]
    manager.pid = fork(lambda: _become_kernel(job, argv, folder, unshared))
    return manager


def _become_kernel(job: RunRequest, argv: list[str], folder: Path, unshared: Sequence[int]) -> None:
    os.setsid()
    for descriptor in unshared:
        os.close(descriptor)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nowhere, standard)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    largest = (job.sandbox.disk_mb << 20) + max(map(_size, Path().glob("*")), default=0)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.update(job.kernel.env, TMPDIR=str(folder))
    tempfile.tempdir = None

    # A student's own module must win over a loaded one of the same name.
    local = (path.stem for path in Path().iterdir() if _is_module(path))
    if not job.kernel.forked or any(name in sys.modules for name in local):
        os.execvp(argv[0], argv)
    _reseed()
    sys.argv = ["ipykernel_launcher", *argv[argv.index("-f") :]]
    IPKernelApp.launch_instance(sys.argv[1:])


def _size(path: Path) -> int:
    return path.stat().st_size


def _is_module(path: Path) -> bool:
    return path.suffix == ".py" or (path / "__init__.py").exists()


def _reseed() -> None:
    """Python reseeds `random` after a fork. The libraries' own generators would be shared."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()
