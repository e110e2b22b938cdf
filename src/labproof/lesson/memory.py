"""Whether a model fits in memory, worked out before any of its weights is read."""

import math
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

from labproof.system import allocation

GB = 1e9
_GIB = 2**30  # a scheduler's G
# A request that is advised has room for a KV cache that grows with the model, and for the lab.
_ADVISED_FOR_A_BYTE_OF_WEIGHTS = 1.25
_ADVISED_FOR_THE_REST = _GIB
_OWN_GROUPS = Path("/proc/self/cgroup")
_ALL_GROUPS = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Weights:
    """A model's weights, as they would be loaded."""

    parameters: int
    value_bytes: int
    stored_value_bytes: int  # in the model's files

    @property
    def size(self) -> int:
        return self.parameters * self.value_bytes

    @property
    def converted_from(self) -> int:
        """The bytes of the files that are held beside the weights while they are converted."""
        if self.stored_value_bytes == self.value_bytes:
            return 0
        return self.parameters * self.stored_value_bytes


def weights_of(folder: Path, auto_class: str, value_bytes: int) -> Weights | None:
    """Count a model's parameters, on a copy that has shapes and no values.

    The result is None for a quantised model, whose size does not follow from their number.
    """
    import torch
    import transformers

    settings, _ = transformers.PreTrainedConfig.get_config_dict(folder)
    if settings.get("quantization_config"):
        return None
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    stored_value_bytes = (config.dtype or torch.float32).itemsize
    with torch.device("meta"):
        model = getattr(transformers, auto_class).from_config(config, trust_remote_code=False)
    parameters = model.num_parameters()
    # transformers builds every T5 with one table for its input and output. It parts them on
    # finding two in the files, as with MADLAD.
    output = model.get_output_embeddings()
    shares_a_table = output is not None and output.weight is model.get_input_embeddings().weight
    if shares_a_table and settings.get("tie_word_embeddings") is False:
        parameters += output.weight.numel()
    return Weights(parameters, value_bytes, stored_value_bytes)


@dataclass(frozen=True)
class HostMemory:
    """The most that this process can have, and what it has taken so far. Both are bytes."""

    limit: int
    taken: int
    is_a_jobs: bool  # if not, the limit is the machine's or a container's

    def fits(self, size: int) -> bool:
        """Say whether weights of this size can be held at all."""
        return self.taken + size <= self.limit

    def is_ample_for(self, size: int) -> bool:
        """Say whether weights of this size leave room to work with them."""
        return self._advised(size) <= self.limit

    def advised_request(self, size: int, converted_from: int = 0) -> str:
        """Return a value for --memory, such as 16G, that leaves room to load and to work."""
        return f"{math.ceil(self._advised(size, converted_from) / _GIB)}G"

    def _advised(self, size: int, converted_from: int = 0) -> float:
        for_the_model = max(_ADVISED_FOR_A_BYTE_OF_WEIGHTS * size, size + converted_from)
        return self.taken + for_the_model + _ADVISED_FOR_THE_REST

    def __str__(self) -> str:
        owner = "job" if self.is_a_jobs else "machine"
        return (
            f"this {owner} has {self.limit / GB:.1f} GB of memory, "
            f"of which Python has taken {self.taken / GB:.1f} GB"
        )


def host_memory() -> HostMemory:
    """Return the memory of this process's job, or else of its machine or container."""
    used = psutil.Process().memory_info()
    taken = used.rss - getattr(used, "shared", 0)  # the system can drop what is mapped from files
    machine = psutil.virtual_memory().total
    asked = allocation.memory_limit()
    if asked and asked <= machine:  # a practice cluster promises more than its machine has
        return HostMemory(asked, taken, is_a_jobs=True)
    return HostMemory(min([machine, *_control_group_limits()]), taken, is_a_jobs=False)


def _control_group_limits() -> list[int]:
    """Return the limits that Linux has set for this process, as it does in a container."""
    if not _OWN_GROUPS.exists():
        return []
    files = []
    for line in _OWN_GROUPS.read_text().splitlines():
        _number, controllers, path = line.split(":", 2)
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents):
            if not controllers:  # version 2
                files.append(_ALL_GROUPS / group / "memory.max")
            elif controllers == "memory":
                files.append(_ALL_GROUPS / "memory" / group / "memory.limit_in_bytes")
    texts = [file.read_text().strip() for file in files if file.exists()]
    return [int(text) for text in texts if text.isdecimal()]  # no limit is written as "max"
