"""Running a notebook's splits of GPT-2 in a torch.distributed group on this machine."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import psutil
import torch
import torch.distributed as dist

from labproof.errors import LabproofError
from labproof.labs.split import gpt2
from labproof.labs.split.schedules import Orders, runnable
from labproof.labs.split.stage import RunStage
from labproof.labs.split.timeline import Timeline
from labproof.labs.split.trials import Report, Split, try_splits
from labproof.lesson.backends import backend_name
from labproof.lesson.claims import within
from labproof.lesson.pretrained import GPT2
from labproof.system.allocation import gpus_asked, require_gpus_asked
from labproof.system.platforms import is_linux, require_linux
from labproof.system.processes import Command
from labproof.system.workers import Call, local_python, results_of

__all__ = ["Group"]

_BACKENDS = ("auto", "cpu", "cuda")
_SIZES = (2, 3, 4, 6)  # these divide GPT-2's 12 heads
# What a function in the first release's notebook may use without importing it.
_RELEASED_NAMES = {
    "HEAD_SIZE": gpt2.HEAD_SIZE,
    "LAYERS": gpt2.LAYERS,
    "WIDTH": gpt2.WIDTH,
    "attend": gpt2.attend,
    "dist": dist,
    "gelu": gpt2.gelu,
    "norm": gpt2.norm,
    "torch": torch,
}


class Group:
    """One process for each device: a GPU each if there are enough, or else a core each.

    In a job that holds GPUs, too few are an error, unless the backend is cpu.
    """

    def __init__(self, backend: str, size: int) -> None:
        self.backend = backend_name(backend, _BACKENDS)
        self.size = within("processes", size, _SIZES)
        self.on_gpus = self.backend != "cpu" and _takes_gpus(self.backend, self.size)

    def __str__(self) -> str:
        return f"{self.size} GPUs" if self.on_gpus else f"{self.size} CPU processes"

    def run(
        self,
        splits: Mapping[str, Split],
        *helpers: Callable[..., object],
        rows: Sequence[Sequence[int]],
        run_stage: RunStage | None = None,
        schedules: Mapping[int, Orders] | None = None,
    ) -> Report:
        """Run each split in all processes, and return a report by the splits' names.

        Each has its `logits` for `rows` of token ids, and its times for 1 and 128 tokens, `ms_1`
        and `ms_128`. The report also has the times of "one process", which is the first split in
        a group of one, and of one "all_reduce". Whatever a split uses from the notebook goes with
        it, so `helpers` can be left out.

        With `run_stage`, the processes then do a training step for each of `schedules`, whose keys
        are numbers of micro-batches. The report's "pipeline" has a `Timeline` for each.
        """
        schedules = {
            count: runnable(orders, self.size, count) for count, orders in (schedules or {}).items()
        }
        arguments = {
            "splits": dict(splits),
            "path": str(GPT2.fetch() / "model.safetensors"),
            "rows": rows,
            "run_stage": run_stage,
            "schedules": schedules,
        }
        if run_stage:
            helpers = (*helpers, run_stage)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            store = f"file://{Path(folder, 'store')}"
            commands = []
            for rank in range(self.size):
                device = f"cuda:{rank}" if self.on_gpus else "cpu"
                call = Call(
                    try_splits,
                    {**arguments, "device": device},
                    helpers=(*helpers, *splits.values()),
                    fallback_names=_RELEASED_NAMES,
                )
                join = partial(_join_group, store=store, rank=rank, size=self.size, device=device)
                python = local_python(call, join=join)
                commands.append(Command(f"process {rank}", python, _loopback_only()))
            reports: list[Report] = results_of(commands)
        if not run_stage:
            return reports[-1]
        timelines = {
            count: Timeline.measured([report["pipeline"][str(count)] for report in reports])
            for count in schedules
        }
        return {**reports[-1], "pipeline": timelines}


def _takes_gpus(backend: str, size: int) -> bool:
    """Say whether each process gets a GPU, for auto or cuda. Raise if it must and cannot."""
    if backend == "cuda":
        require_linux("NCCL, which joins the GPUs,")
    held = gpus_asked()
    more = f"Ask for more with `--gpus {size}` (on Della, `--site della:2xa100` has two)"
    if 0 < held < size:
        raise LabproofError(
            f"The job holds {held} GPU(s), and the split needs {size}, one for each process. "
            f"{more}, or set backend to cpu (`-p backend cpu`)."
        )
    # The count comes from the driver, and includes GPUs that this build of PyTorch cannot use.
    usable = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if usable >= size and is_linux():
        return True
    if held or backend == "cuda":
        require_gpus_asked()  # which, in a job, knows the cause
        raise LabproofError(
            f"The backend is {backend}, but PyTorch sees {usable} GPU(s) and the split needs "
            f"{size}. {more}, or set backend to cpu."
        )
    if usable:
        print(f"GPT-2 runs on the CPU. Its split needs Linux and {size} GPUs, and sees {usable}.")
    return False


def _loopback_only() -> dict[str, str]:
    """Return the variables that keep a group off the network."""
    name = "lo"
    if not is_linux():  # on Windows, the name depends on the system's language
        for interface, addresses in psutil.net_if_addrs().items():
            if any(each.address == "127.0.0.1" for each in addresses):
                name = interface
    return {"GLOO_SOCKET_IFNAME": name, "NCCL_SOCKET_IFNAME": name}


def _join_group(store: str, rank: int, size: int, device: str) -> None:
    torch.set_num_threads(1)
    if device == "cpu":
        dist.init_process_group("gloo", store, rank=rank, world_size=size)
    else:
        torch.cuda.set_device(device)
        dist.init_process_group("nccl", store, rank=rank, world_size=size)
