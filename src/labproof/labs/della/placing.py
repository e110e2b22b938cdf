"""Stopping a run whose model is too large for its device, and saying what would work."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from labproof.errors import LabproofError
from labproof.labs.della.families import auto_class
from labproof.lesson.backends import Backend
from labproof.lesson.memory import GB, Weights, host_memory, weights_of

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel

_BF16_BYTES = 2
_SHARE_OF_ONE_GPU = 0.9  # the most that device_map="auto" fills. Of several, it may fill all.
_AMPLE_SHARE_OF_A_GPU = 0.75  # this leaves room for CUDA itself and a KV cache
_IN_BF16 = "set precision to bf16 (`-p precision bf16`)"
_ON_MORE_GPU = "choose a kind of node with more GPU memory, such as della:a100 or della:2xa100"


def require_room(folder: Path, config: "PreTrainedConfig", hardware: Backend) -> None:
    """Raise if the model cannot fit on this hardware. No weight is read."""
    weights = weights_of(folder, auto_class(config), hardware.dtype.itemsize)
    if weights is None:
        return
    if hardware.name == "cuda":
        _require_room_on_gpus(weights, hardware.precision)
    else:
        _require_room_on_the_host(weights, hardware.precision)


def require_placed(model: "PreTrainedModel", device_type: str) -> None:
    """Raise unless all of a loaded model is on devices of this type, "cuda" or "cpu"."""
    # Each place is a GPU's number or a device's name. A model in one place has no map.
    places = getattr(model, "hf_device_map", {"": model.device.type}).values()
    types = {"cuda" if isinstance(place, int) else str(place).partition(":")[0] for place in places}
    if elsewhere := types - {device_type}:
        raise LabproofError(
            f"The run is for {device_type}, but weights were left on "
            f"{' and '.join(sorted(elsewhere))} for lack of free memory, so its speed would "
            f"mislead. If precision is fp32, {_IN_BF16}. Otherwise {_ON_MORE_GPU}. In JupyterLab, "
            "first restart the kernel, which may hold an earlier model."
        )


def _require_room_on_the_host(weights: Weights, precision: str) -> None:
    memory = host_memory()
    if memory.fits(weights.size):
        return
    request = memory.advised_request(weights.size, weights.converted_from)
    if memory.is_a_jobs:
        next_step = f"Run it again with `--memory {request}`"
    else:
        next_step = f"Run it on a cluster, with `--site SITE --memory {request}`"
    halved = replace(weights, value_bytes=_BF16_BYTES)
    if memory.is_ample_for(halved.size):
        next_step += f", or {_IN_BF16}, which needs {halved.size / GB:.1f} GB"
    raise LabproofError(f"{_need(weights, precision)}, and {memory}. {next_step}.")


def _require_room_on_gpus(weights: Weights, precision: str) -> None:
    """The host's memory is no limit here, as the weights pass through it a few at a time."""
    import torch

    count = torch.cuda.device_count()
    total = sum(torch.cuda.get_device_properties(number).total_memory for number in range(count))
    if count == 1:
        room = _SHARE_OF_ONE_GPU * total
        have = f"the GPU has {total / GB:.1f} GB, of which weights may fill {room / GB:.1f} GB"
    else:
        room = total
        have = f"the {count} GPUs have {total / GB:.1f} GB in all"
    if weights.size <= room:
        return
    next_step = _ON_MORE_GPU
    halved = replace(weights, value_bytes=_BF16_BYTES)
    if halved.size <= _AMPLE_SHARE_OF_A_GPU * total:
        next_step = f"{_IN_BF16}, which needs {halved.size / GB:.1f} GB, or {next_step}"
    raise LabproofError(f"{_need(weights, precision)}, and {have}. To run it, {next_step}.")


def _need(weights: Weights, precision: str) -> str:
    return (
        f"The model does not fit. Its {weights.parameters:,} parameters need "
        f"{weights.size / GB:.1f} GB in {precision} (modelled)"
    )
