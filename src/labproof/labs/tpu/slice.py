"""Running one function on every worker of a slice: TPU VMs, or processes on this machine."""

import os
import shlex
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from labproof.errors import LabproofError
from labproof.lesson.backends import backend_name
from labproof.lesson.drawn_numbers import drawn_array
from labproof.sites.tpu import LOCAL_WORKERS, Tpu
from labproof.system.platforms import USE_WSL, is_windows
from labproof.system.ports import free_port
from labproof.system.processes import Command
from labproof.system.workers import Call, local_python, python_arguments, results_of

__all__ = ["Slice"]

_BACKENDS = ("auto", "cpu", "tpu")
_DEVICES_PER_WORKER = 4
_TPU_PYTHON = "$HOME/labproof-tpu/jax/bin/python"  # as env/tpu/startup.sh makes it
Function = Callable[..., object]


class Slice:
    """The workers of the TPU VM called `name`, or else four JAX processes on this machine.

    On Windows, where JAX cannot join processes, one process has the devices of all four.
    """

    def __init__(
        self, backend: str = "auto", name: str = "", zone: str = "", project: str = ""
    ) -> None:
        backend = backend_name(backend, _BACKENDS)
        if backend == "tpu" and not name:
            raise LabproofError("The backend is tpu. Set tpu_name and zone too, or use cpu.")
        self._tpu = Tpu(name, zone, project) if name and backend != "cpu" else None
        if self._tpu:
            self.workers = len(self._tpu.addresses)
        elif is_windows():
            self.workers = 1
            print(f"One process has all the devices, as a slice needs Linux or macOS. {USE_WSL}")
        else:
            self.workers = LOCAL_WORKERS

    def __str__(self) -> str:
        if self._tpu:
            return "1 TPU VM worker" if self.workers == 1 else f"{self.workers} TPU VM workers"
        return "1 CPU process" if self.workers == 1 else f"{self.workers} CPU processes"

    def run(self, function: Function, *helpers: Function, **arguments: object) -> list[Any]:
        """Call `function(**arguments)` on all workers at once, and return each one's result.

        Whatever the function uses from the notebook goes with it, so `helpers` can be left out.
        It must return something that JSON can hold.
        """
        call = _call(function, helpers, arguments)
        if self._tpu:
            return _results_of(_tpu_commands(self._tpu, call), start_seconds=180)
        if self.workers == 1:
            devices = LOCAL_WORKERS * _DEVICES_PER_WORKER
            return _results_of([_on_cpu("worker 0", local_python(call), devices)])
        return _results_of(_local_commands(self.workers, call))

    @staticmethod
    def run_alone(function: Function, *helpers: Function, **arguments: object) -> Any:
        """Call `function(**arguments)` in one process with one CPU device. Return its result."""
        python = local_python(_call(function, helpers, arguments))
        (result,) = _results_of([_on_cpu("the process", python, devices=1)])
        return result


def _results_of(commands: Sequence[Command], start_seconds: float = 60) -> list[Any]:
    with warnings.catch_warnings():
        # Once JAX has devices here it warns of every fork, though these at once run a new program.
        warnings.filterwarnings("ignore", r"os\.fork\(\) was called", RuntimeWarning)
        return results_of(commands, start_seconds)


def _call(function: Function, helpers: Sequence[Function], arguments: Mapping[str, object]) -> Call:
    # Also for processes on this machine, so that what runs here will run on a TPU VM.
    return Call(
        function, arguments, helpers=helpers, fallback_names=_released_names(), sends_labproof=True
    )


def _released_names() -> dict[str, object]:
    """Return what a function in the first release's notebook may use without importing it."""
    from jax.sharding import Mesh, NamedSharding, PartitionSpec

    from labproof.labs.tpu import model

    libraries = ("jax", "jnp", "nn", "np", "optax")
    sizes = ("BATCH", "HEADS", "LENGTH", "SHAPES", "VOCABULARY", "WIDTH")
    functions = ("batch_of", "first_params", "loss_of", "new_optimiser", "run_steps")
    return {
        **{name: getattr(model, name) for name in (*libraries, *sizes, *functions)},
        "Mesh": Mesh,
        "NamedSharding": NamedSharding,
        "P": PartitionSpec,
        "Transformer": model.new_transformer,
        "drawn_array": drawn_array,
    }


def _tpu_commands(tpu: Tpu, call: Call) -> list[Command]:
    setup = f"labproof tpu setup {tpu.name} --zone {tpu.zone}"
    if tpu.project:
        setup += f" --project {tpu.project}"
    remedy = f"Run `{setup}` with the notebook's own labproof, and then this cell again."
    arguments = shlex.join(python_arguments(call, join=_join_tpu_slice, remedy=remedy))
    # JAX_PLATFORMS makes a missing TPU an error, where JAX would fall back to the CPU.
    return tpu.on_each_worker(f'JAX_PLATFORMS=tpu "{_TPU_PYTHON}" {arguments}')


def _local_commands(workers: int, call: Call) -> list[Command]:
    coordinator = f"127.0.0.1:{free_port()}"
    # gRPC would send even loopback through a proxy.
    without_proxies = ["env", *(f"-u{name}" for name in os.environ if "_proxy" in name.lower())]
    commands = []
    for worker in range(workers):
        python = local_python(call, join=partial(_join_local_slice, coordinator, workers, worker))
        words = [*without_proxies, *python]
        commands.append(_on_cpu(f"worker {worker}", words, devices=_DEVICES_PER_WORKER))
    return commands


def _on_cpu(label: str, python: Sequence[str], devices: int) -> Command:
    env = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    return Command(label, python, env)


def _join_tpu_slice() -> None:
    import jax

    jax.distributed.initialize()


def _join_local_slice(coordinator: str, workers: int, worker: int) -> None:
    import jax

    jax.distributed.initialize(
        coordinator_address=coordinator,
        coordinator_bind_address=coordinator,
        num_processes=workers,
        process_id=worker,
        # JAX would otherwise look for a cluster, and may ask a cloud's metadata server.
        cluster_detection_method="deactivate",
        initialization_timeout=120,
    )
