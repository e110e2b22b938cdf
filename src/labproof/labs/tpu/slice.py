"""Running one function on every worker of a slice: TPU VMs, or processes on this machine."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from labproof.errors import LabproofError, unknown
from labproof.lesson import drawn_numbers
from labproof.sites.tpu import LOCAL_WORKERS, Tpu
from labproof.system.ports import free_port
from labproof.system.processes import Command
from labproof.system.workers import program, results_of

__all__ = ["Slice"]

_BACKENDS = ("auto", "cpu", "tpu")
_NAMES = "from jax.sharding import Mesh, NamedSharding, PartitionSpec as P"
# With no arguments JAX looks for a cluster, and may ask a cloud's metadata server.
_JOIN_HERE = """
import jax
jax.distributed.initialize(
    "127.0.0.1:{port}", {workers}, {worker}, coordinator_bind_address="127.0.0.1:{port}",
    cluster_detection_method="deactivate", initialization_timeout=120,
)
"""
_JOIN_TPU = "import jax\njax.distributed.initialize()"
_VENV = "$HOME/labproof-tpu/jax"  # as env/tpu/startup.sh makes it


class Slice:
    def __init__(
        self, backend: str = "auto", name: str = "", zone: str = "", project: str = ""
    ) -> None:
        if (backend := backend.strip().lower()) not in _BACKENDS:
            raise unknown("backend", backend, _BACKENDS)
        if backend == "tpu" and not name:
            raise LabproofError("The backend is tpu. Set tpu_name and zone too, or use cpu.")
        self._tpu = Tpu(name, zone, project) if name and backend != "cpu" else None
        self.workers = len(self._tpu.addresses) if self._tpu else LOCAL_WORKERS

    def __str__(self) -> str:
        return f"{self.workers} TPU VM workers" if self._tpu else f"{self.workers} CPU processes"

    def run(self, function: Callable[..., Any], *helpers: Any, **arguments: Any) -> list[Any]:
        """Each worker's result. `function` sees `helpers`, and all of `model.py`."""
        if not self._tpu:
            port = free_port()
            joins = (
                _JOIN_HERE.format(port=port, workers=self.workers, worker=n)
                for n in range(self.workers)
            )
            programs = [_program(join, function, helpers, arguments) for join in joins]
            return results_of([_here(f"worker {n}", code, 4) for n, code in enumerate(programs)])
        code = shlex.quote(_program(_JOIN_TPU, function, helpers, arguments))
        # JAX_PLATFORMS makes a missing TPU an error, where JAX would fall back to the CPU.
        command = f'JAX_PLATFORMS=tpu "{_VENV}/bin/python" -c {code}'
        return results_of(self._tpu.on_each_worker(command), start_seconds=180)

    @staticmethod
    def run_alone(function: Callable[..., Any], *helpers: Any, **arguments: Any) -> Any:
        """In one process with one device, on this machine's CPU."""
        return results_of([_here("the process", _program("", function, helpers, arguments), 1)])[0]


def _program(join: str, function: Any, helpers: tuple[Any, ...], arguments: dict[str, Any]) -> str:
    model = Path(__file__).with_name("model.py").read_text(encoding="utf-8")
    parts = [join, _NAMES, drawn_numbers, model, *helpers, function]
    return program(parts, f"{function.__name__}(**arguments)", arguments)


def _here(label: str, code: str, devices: int) -> Command:
    env = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    # gRPC would send even loopback through a proxy.
    unset = [f"-u{name}" for name in os.environ if "_proxy" in name.lower()]
    return Command(label, ["env", *unset, sys.executable, "-P", "-c", code], env)
