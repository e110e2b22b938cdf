"""Whether PyTorch can compute on this machine's GPUs, tried in a process of its own."""

import json
import subprocess
import sys
from dataclasses import dataclass

from labproof.system.packages import require

# A process of its own, because CUDA keeps memory on each GPU until its process ends.
# `is_available` would hide the reason, and says yes for a GPU that the build has no kernels for.
_TRIAL = """
import json, torch
found = {"torch": torch.__version__, "names": [], "error": ""}
found["is_cpu_build"] = not (torch.version.cuda or torch.version.hip)
try:
    torch.cuda.init()
    for number in range(torch.cuda.device_count()):
        (torch.ones(1, device=number) + 1).item()
        found["names"].append(torch.cuda.get_device_name(number))
except Exception as error:
    found["error"] = str(error) or repr(error)
print(json.dumps(found))
"""
_TIME_LIMIT_SECONDS = 300  # importing from a busy shared disk can take minutes
_ERROR_CHARACTERS_SHOWN = 200
# Parts of PyTorch's and CUDA's own messages, for a build that does not suit the driver or the GPU.
_SIGNS_OF_A_WRONG_BUILD = ("too old", "driver version is insufficient", "no kernel image")


@dataclass(frozen=True)
class GpuTrial:
    """What came of one addition on each GPU."""

    torch: str = ""  # its version
    names: tuple[str, ...] = ()  # of the GPUs on which it worked
    error: str = ""
    is_cpu_build: bool = False

    @property
    def needs_another_build(self) -> bool:
        return self.is_cpu_build or any(sign in self.error for sign in _SIGNS_OF_A_WRONG_BUILD)

    @property
    def cause(self) -> str:
        """Why no more GPUs can be used than those in `names`."""
        pytorch = f"PyTorch {self.torch}".rstrip()
        if self.is_cpu_build:
            return f"{pytorch} is built for the CPU alone"
        if not self.error:
            return f"{pytorch} sees {len(self.names)}"
        first_line, _, _ = self.error.partition("\n")
        first_sentence, _, _ = first_line.partition(". ")  # the rest is advice for an administrator
        return f'{pytorch} says "{first_sentence[:_ERROR_CHARACTERS_SHOWN].rstrip(".")}"'


def try_gpus() -> GpuTrial:
    require("torch")
    command = [sys.executable, "-P", "-c", _TRIAL]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_TIME_LIMIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return GpuTrial(error=f"no answer in {_TIME_LIMIT_SECONDS} seconds")
    if done.returncode != 0:
        _, _, last_line = done.stderr.strip().rpartition("\n")
        return GpuTrial(error=last_line or f"exit status {done.returncode}")
    _, _, last_line = done.stdout.strip().rpartition("\n")
    found = json.loads(last_line)
    return GpuTrial(**found | {"names": tuple(found["names"])})
