"""Reading what `llama-bench -v -o jsonl` prints: its speeds, and where it put the model."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from labproof.errors import LabproofError

_RESULT = re.compile(r'\{"build_commit".*\}$', re.MULTILINE)
_WEIGHT_BUFFER = re.compile(r"(\S+) +model buffer size = +([\d.]+) MiB")
_CACHE_BUFFER = re.compile(r"(\S+) +KV buffer size = +([\d.]+) MiB")
_ASSIGNED_LAYER = re.compile(r"layer +(\d+) assigned to device (\w+)")
_RPC_ADDRESS = re.compile(r"\[([^\[]*)\]$")  # as in RPC0[127.0.0.1:50052]


@dataclass(frozen=True)
class Bench:
    """One run of llama-bench. A device is a GPU's name, an RPC server's address, or CPU."""

    prompt: float  # tokens a second
    generation: float  # tokens a second
    places: tuple[str, ...]  # the device of each layer, and last of the output layer
    weights_mib: Mapping[str, float]  # by device, and 0 for any other
    cache_mib: Mapping[str, float]  # by device, and 0 for any other
    output: str


def read_bench(output: str) -> Bench:
    """Return the run that this output tells of. A test that was left out has the speed 0."""
    results = [json.loads(line) for line in _RESULT.findall(output)]
    prompt = [float(result["avg_ts"]) for result in results if not result["n_gen"]]
    generation = [float(result["avg_ts"]) for result in results if result["n_gen"]]
    if not results or len(prompt) > 1 or len(generation) > 1:
        raise LabproofError("Give each flag one value. llama-bench separates shares with a /.")

    weights_mib: dict[str, float] = {}
    for buffer, mib in _WEIGHT_BUFFER.findall(output):
        device = _device_of(buffer)
        weights_mib[device] = weights_mib.get(device, 0.0) + float(mib)
    # The model is loaded once, but each test makes a cache of its own. The last one counts.
    cache_mib = {_device_of(buffer): float(mib) for buffer, mib in _CACHE_BUFFER.findall(output)}

    devices = {int(layer): device for layer, device in _ASSIGNED_LAYER.findall(output)}
    return Bench(
        prompt=prompt[0] if prompt else 0.0,
        generation=generation[0] if generation else 0.0,
        places=tuple(devices[layer] for layer in sorted(devices)),
        weights_mib=Counter(weights_mib),
        cache_mib=Counter(cache_mib),
        output=output,
    )


def _device_of(buffer: str) -> str:
    if buffer.startswith("CPU"):  # such as CPU_Mapped and CPU_REPACK
        return "CPU"
    if address := _RPC_ADDRESS.search(buffer):
        return address[1]
    return buffer
