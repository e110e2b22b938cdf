"""The real llama.cpp: a GGUF model for it, its benchmark and its RPC servers."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from labproof import places
from labproof.errors import LabproofError
from labproof.labs.split.bench_output import Bench, read_bench
from labproof.lesson.pretrained import SMOLLM
from labproof.system.environments import environment, installed
from labproof.system.platforms import USE_WSL, is_windows
from labproof.system.ports import free_port, listens
from labproof.system.processes import Command, run_all, started

__all__ = ["bench", "gpus", "has_llama_cpp", "has_rpc", "rpc_servers", "sample_gguf"]

_LISTED_GPU = re.compile(r"^\s+((?:CUDA|ROCm|Vulkan|MTL|Metal)\d*): ", re.MULTILINE)
_DEFAULT_FLAGS = {
    "-p": "64",  # tokens in the prompt
    "-n": "32",  # tokens to generate
    "-r": "2",  # repetitions
    "-t": "1",  # threads
}
_SERVER_START_SECONDS = 60


def sample_gguf() -> Path:
    """Return the path of SmolLM2-135M in 8 bits. The first call makes it with llama.cpp."""
    path = places.home() / "gguf" / f"smollm2-135m-{SMOLLM.revision[:8]}-q8_0.gguf"
    if path.exists():
        return path
    converter = environment("llama.cpp") / "source" / "convert_hf_to_gguf.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{os.getpid()}.gguf")
    arguments = [str(SMOLLM.fetch()), "--outtype=q8_0", "--outfile", str(unfinished)]
    try:
        _output_of("The GGUF converter", [sys.executable, str(converter), *arguments])
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    return path


def has_llama_cpp() -> bool:
    """Say whether the kit can install llama.cpp on this system. If it cannot, print why."""
    if is_windows():
        print(f"llama.cpp is only modelled here, as its installer needs Linux or macOS. {USE_WSL}")
    return not is_windows()


def has_rpc() -> bool:
    """Say whether `labproof install llama.cpp-rpc` has been run."""
    return installed("llama.cpp-rpc") is not None


def gpus() -> list[str]:
    """Return the names of the GPUs that llama.cpp sees, such as CUDA0."""
    listed = _output_of("llama-bench", [_bench_program(with_rpc=False), "--list-devices"])
    return _LISTED_GPU.findall(listed)


def bench(model: str | Path, flags: str = "", *, with_rpc: bool = False) -> Bench:
    """Run llama-bench and return what it measured. By default the test is short, on one thread."""
    given = shlex.split(flags)
    words = [_bench_program(with_rpc=with_rpc), "-m", str(model)]
    for flag, value in _DEFAULT_FLAGS.items():
        if flag not in given:
            words += [flag, value]
    return read_bench(_output_of("llama-bench", [*words, *given, "-v", "-o", "jsonl"]))


@contextmanager
def rpc_servers(count: int) -> Iterator[list[str]]:
    """Start RPC servers for the length of a `with` block, and give their addresses.

    They listen on loopback only, since they run whatever anyone sends them.
    """
    program = str(environment("llama.cpp-rpc") / "bin" / "ggml-rpc-server")
    # A server notes every connection, and would block on a pipe that nobody reads.
    silenced = ["sh", "-c", 'exec "$@" >/dev/null 2>&1', "sh", program]
    with ExitStack() as stack:
        addresses = []
        for number in range(count):
            port = free_port()
            words = [*silenced, "--host", "127.0.0.1", "--port", str(port), "--threads", "1"]
            server = stack.enter_context(started(Command(f"RPC server {number}", words)))
            _wait_until_it_listens(server, port, program)
            addresses.append(f"127.0.0.1:{port}")
        yield addresses


def _wait_until_it_listens(server: "subprocess.Popen[str]", port: int, program: str) -> None:
    deadline = time.monotonic() + _SERVER_START_SECONDS
    while not listens(port):
        if server.poll() is not None or time.monotonic() > deadline:
            raise LabproofError(f"An RPC server did not start. To see why, run {program}.")
        time.sleep(0.05)


def _bench_program(*, with_rpc: bool) -> str:
    return str(environment("llama.cpp-rpc" if with_rpc else "llama.cpp") / "bin" / "llama-bench")


def _output_of(label: str, words: list[str]) -> str:
    lines: list[str] = []
    run_all([Command(label, words)], lambda _, line: lines.append(line), together=False)
    return "\n".join(lines)
