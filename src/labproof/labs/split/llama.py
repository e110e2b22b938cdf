"""The real llama.cpp: a GGUF model for it, its benchmark, its load log and its RPC servers."""

import json
import os
import re
import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from labproof import places
from labproof.errors import LabproofError
from labproof.lesson.pretrained import SMOLLM
from labproof.system.environments import environment, installed
from labproof.system.ports import free_port, listens
from labproof.system.processes import Command, run_all, started

__all__ = ["bench", "gpus", "has_rpc", "rpc_servers", "sample_gguf"]

_BUFFER = re.compile(r"(\S+) +(model|KV) buffer size = +([\d.]+) MiB")
_ASSIGNED = re.compile(r"layer +(\d+) assigned to device (\w+)")


@dataclass(frozen=True)
class Bench:
    prompt: float  # tokens a second
    generation: float
    places: tuple[str, ...]  # the device of each layer, and last of the output layer
    weights_mib: Counter[str]  # by buffer: a GPU's name, an RPC server's address, or CPU
    cache_mib: Counter[str]
    output: str


def sample_gguf() -> Path:
    """SmolLM2-135M in 8 bits, made once by llama.cpp's own converter."""
    path = places.home() / "gguf" / f"smollm2-135m-{SMOLLM.revision[:8]}-q8_0.gguf"
    if not path.exists():
        converter = environment("llama.cpp") / "source" / "convert_hf_to_gguf.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{os.getpid()}.gguf")
        words = [sys.executable, converter, SMOLLM.fetch(), "--outtype=q8_0", "--outfile", partial]
        try:
            _output("The GGUF converter", [str(word) for word in words])
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    return path


def has_rpc() -> bool:
    return installed("llama.cpp-rpc") is not None


def gpus() -> list[str]:
    listed = _output("llama-bench", [_bench_program(rpc=False), "--list-devices"])
    return re.findall(r"(?m)^\s+((?:CUDA|ROCm|Vulkan|MTL|Metal)\d*): ", listed)


def bench(model: str | Path, flags: str = "", *, with_rpc: bool = False) -> Bench:
    """llama-bench with these flags, after ours: a short prompt and one thread."""
    given = shlex.split(flags)
    ours = {"-p": "64", "-n": "32", "-r": "2", "-t": "1"}
    defaults = [word for pair in ours.items() if pair[0] not in given for word in pair]
    words = [_bench_program(with_rpc), "-m", str(model), *defaults, *given]
    output = _output("llama-bench", [*words, "-v", "-o", "jsonl"])
    rows = [json.loads(row) for row in re.findall(r'(?m)\{"build_commit".*\}$', output)]
    speeds = {bool(row["n_gen"]): float(row["avg_ts"]) for row in rows}
    if len(speeds) != len(rows) or not rows:
        raise LabproofError("Give each flag one value. llama-bench separates shares with a /.")
    # The model is loaded once, and each test then makes a cache of its own.
    buffers: dict[str, Counter[str]] = {"model": Counter(), "KV": Counter()}
    for name, kind, size in _BUFFER.findall(output):
        name = "CPU" if name.startswith("CPU") else name.removesuffix("]").rpartition("[")[2]
        buffers[kind][name] = float(size) + (buffers[kind][name] if kind == "model" else 0)  # type: ignore[assignment]
    assigned = {int(layer): device for layer, device in _ASSIGNED.findall(output)}
    return Bench(
        speeds.get(False, 0.0),
        speeds.get(True, 0.0),
        tuple(assigned[layer] for layer in sorted(assigned)),
        buffers["model"],
        buffers["KV"],
        output,
    )


@contextmanager
def rpc_servers(count: int) -> Iterator[list[str]]:
    """Their addresses. On loopback only: they run whatever anyone sends them."""
    program = str(environment("llama.cpp-rpc") / "bin" / "ggml-rpc-server")
    with ExitStack() as stack:
        addresses = []
        for number in range(count):
            port = free_port()
            # It notes every connection, and nobody would read that pipe.
            quiet = ["sh", "-c", 'exec "$@" >/dev/null 2>&1', "sh"]
            words = [*quiet, program, "--host", "127.0.0.1", "--port", str(port), "--threads", "1"]
            server = stack.enter_context(started(Command(f"RPC server {number}", words)))
            deadline = time.monotonic() + 60
            while not listens(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise LabproofError(f"An RPC server did not start. To see why, run {program}.")
                time.sleep(0.05)
            addresses.append(f"127.0.0.1:{port}")
        yield addresses


def _bench_program(rpc: bool) -> str:
    return str(environment("llama.cpp-rpc" if rpc else "llama.cpp") / "bin" / "llama-bench")


def _output(label: str, words: list[str]) -> str:
    lines: list[str] = []
    run_all([Command(label, words)], lambda _, line: lines.append(line), together=False)
    return "\n".join(lines)
