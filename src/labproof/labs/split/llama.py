"""The real llama.cpp: a GGUF model for it, its benchmark and its RPC servers."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from labproof import places
from labproof.errors import LabproofError
from labproof.labs.split.bench_output import Bench, read_bench
from labproof.lesson.memory import GB, host_memory
from labproof.lesson.pretrained import SMOLLM
from labproof.system.allocation import gpus_asked, site_asked
from labproof.system.environments import environment, installed
from labproof.system.platforms import USE_WSL, is_windows
from labproof.system.ports import free_port, listens
from labproof.system.processes import Command, run_all, started

__all__ = [
    "bench",
    "gpus",
    "has_llama_cpp",
    "has_rpc",
    "require_room_on_the_cpu",
    "rpc_servers",
    "sample_gguf",
]

_LISTED_GPU = re.compile(r"^\s+((?:CUDA|ROCm|Vulkan|MTL|Metal)\d*): ", re.MULTILINE)
_DEFAULT_FLAGS = {
    "-p": "64",  # tokens in the prompt
    "-n": "32",  # tokens to generate
    "-r": "2",  # repetitions
    "-t": "1",  # threads
}
_SERVER_START_SECONDS = 60
_LISTING_SECONDS = 120
_QUOTED_LINES = 8
_QUOTED_LINE_LENGTH = 300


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
        command = Command("The GGUF converter", [sys.executable, str(converter), *arguments])
        run_all([command], lambda _number, _line: None, together=False)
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
    """Return the names of the GPUs that llama.cpp sees, such as CUDA0.

    In a job that holds GPUs, it is an error if llama.cpp cannot use them all.
    """
    asked = gpus_asked()
    try:
        listed = _output_of([_bench_program(with_rpc=False), "--list-devices"], _LISTING_SECONDS)
    except LabproofError as error:
        if not asked:
            raise
        listed = str(error)  # as when the driver is missing
    names: list[str] = _LISTED_GPU.findall(listed)
    # conda-forge's builds have Vulkan too, which lists the same cards again, and not only a job's.
    cuda_names = [name for name in names if name.startswith("CUDA")]
    usable = names if _has_amds_gpus() else cuda_names
    if len(usable) < asked:
        raise _too_few_gpus(asked, len(usable), listed)
    return cuda_names or names


def _has_amds_gpus() -> bool:
    import torch

    return torch.version.hip is not None


def _too_few_gpus(asked: int, usable: int, listed: str) -> LabproofError:
    site = site_asked()
    if installed("llama.cpp-cuda"):
        next_step = (
            f"Run `labproof prepare {site} split`, and send the job again. If that does not help, "
            f"show the site's staff what `labproof doctor --site {site} --job` prints."
        )
    else:
        next_step = (
            f"Its CUDA build is not installed. Run `labproof prepare {site} split`, which installs "
            "it, and send the job again."
        )
    return LabproofError(
        f"The job holds {asked} GPU(s), but llama.cpp can use {usable}. It says:\n"
        f"{_last_words(listed)}\n{next_step}"
    )


def require_room_on_the_cpu(model: str | Path) -> None:
    """Raise if a GGUF model is too large for the host's memory. No weight is read."""
    size = Path(model).stat().st_size
    memory = host_memory()
    if not memory.fits(size):
        more = "with" if memory.is_a_jobs else "on a cluster, with"
        raise LabproofError(
            f"The model does not fit. {Path(model).name} needs {size / GB:.1f} GB (modelled, from "
            f"its size), and {memory}. Run it {more} `--memory {memory.advised_request(size)}`, "
            "or set gguf to a smaller file."
        )


def bench(
    model: str | Path, flags: str = "", *, with_rpc: bool = False, seconds: float | None = None
) -> Bench:
    """Run llama-bench and return what it measured. By default the test is short, on one thread.

    With `seconds`, it is stopped after so long, which is an error.
    """
    given = shlex.split(flags)
    words = [_bench_program(with_rpc=with_rpc), "-m", str(model)]
    for flag, value in _DEFAULT_FLAGS.items():
        if flag not in given:
            words += [flag, value]
    return read_bench(_output_of([*words, *given, "-v", "-o", "jsonl"], seconds))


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
    if with_rpc:
        name = "llama.cpp-rpc"
    elif installed("llama.cpp-cuda") and _has_a_gpu():  # that build cannot start without a driver
        name = "llama.cpp-cuda"
    else:
        name = "llama.cpp"
    return str(environment(name) / "bin" / "llama-bench")


def _has_a_gpu() -> bool:
    import torch

    return gpus_asked() > 0 or torch.cuda.is_available()


def _output_of(words: list[str], seconds: float | None) -> str:
    """Return what llama-bench prints, or raise an error that quotes its last words."""
    # A backtrace would push the words that say what went wrong out of the quotation.
    command = Command("llama-bench", words, env={"GGML_NO_BACKTRACE": "1"})
    with started(command) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired as error:
            so_far = (error.output or b"").decode(errors="replace")
            raise LabproofError(
                f"llama-bench had not finished after {seconds:.0f} s, and was stopped.\n"
                f"{_last_words(so_far)}"
            ) from error
        finally:
            assert process.stdout
            process.stdout.close()
    status = process.returncode
    if status < 0:
        cause = signal.Signals(-status).name
        raise LabproofError(f"llama-bench was killed by {cause}.\n{_last_words(output)}")
    if status > 0:
        raise LabproofError(f"llama-bench ended with exit status {status}.\n{_last_words(output)}")
    return output


def _last_words(output: str) -> str:
    before_the_usage, _, _ = output.partition("\nusage: ")  # which follows an error in a flag
    lines = before_the_usage.strip().splitlines()[-_QUOTED_LINES:]
    return "\n".join(f"  {line[:_QUOTED_LINE_LENGTH]}" for line in lines)
