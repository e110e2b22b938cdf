"""Running a notebook's splits of GPT-2 in a torch.distributed group on this machine."""

import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from labproof.errors import LabproofError, unknown
from labproof.labs.split import gpt2
from labproof.lesson.claims import within
from labproof.lesson.pretrained import GPT2
from labproof.system.processes import Command
from labproof.system.workers import program, results_of

__all__ = ["Group"]

_BACKENDS = ("auto", "cpu", "cuda")
_JOIN = """
torch.set_num_threads(1)
if {device!r} != "cpu":
    torch.cuda.set_device({device!r})
dist.init_process_group({library!r}, {store!r}, rank={rank}, world_size={size})
"""


class Group:
    """One process for each device: a GPU each if there are enough, or else a core each."""

    def __init__(self, backend: str, size: int) -> None:
        import torch

        if (backend := backend.strip().lower()) not in _BACKENDS:
            raise unknown("backend", backend, _BACKENDS)
        self.size = within("processes", size, (2, 3, 4, 6))  # these divide GPT-2's 12 heads
        gpus = torch.cuda.device_count()
        if backend == "cuda" and gpus < size:
            raise LabproofError(
                f"The backend is cuda, but PyTorch sees {gpus} GPU(s) and the split needs {size}. "
                "Ask for more, or set backend to cpu."
            )
        self.on_gpus = backend != "cpu" and gpus >= size

    def __str__(self) -> str:
        return f"{self.size} {'GPUs' if self.on_gpus else 'CPU processes'}"

    def run(
        self, splits: Mapping[str, Callable[..., Any]], *helpers: Any, rows: Sequence[Sequence[int]]
    ) -> dict[str, Any]:
        """The first split is also timed in a group of one."""
        table = ", ".join(f"{name!r}: {split.__name__}" for name, split in splits.items())
        path, commands = str(GPT2.fetch() / "model.safetensors"), []
        loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
        with tempfile.TemporaryDirectory() as folder:
            for rank in range(self.size):
                device = f"cuda:{rank}" if self.on_gpus else "cpu"
                join = _JOIN.format(
                    device=device,
                    library="nccl" if self.on_gpus else "gloo",
                    store=f"file://{Path(folder, 'store')}",
                    rank=rank,
                    size=self.size,
                )
                code = program(
                    [gpt2, join, *helpers, *splits.values()],
                    f"try_splits({{{table}}}, **arguments)",
                    {"path": path, "rows": rows, "device": device},
                )
                env = loopback | {"NCCL_SOCKET_IFNAME": "lo"}
                commands.append(Command(f"process {rank}", [sys.executable, "-P", "-c", code], env))
            return dict(results_of(commands)[-1])
