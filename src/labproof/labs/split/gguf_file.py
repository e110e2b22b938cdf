"""The sizes of a model's parts, from its GGUF file."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labproof.errors import LabproofError

if TYPE_CHECKING:
    from gguf import GGUFReader

_MAX_LAYERS = 1000
_FP16_BYTES = 2
_INPUT_LAYER = -1
_NUMBERED_LAYER = re.compile(r"blk\.(\d+)\.")
# A model that sets one of these has experts, or a cache of another kind than keys and values.
_NOT_DENSE_KEYS = ("expert_count", "attention.kv_lora_rank", "ssm.state_size")


@dataclass(frozen=True)
class Sizes:
    """A model's sizes. Each tuple has an entry for each layer, and last for the output layer."""

    weight_bytes: tuple[int, ...]
    parameters: tuple[int, ...]
    cache_bytes_per_token: tuple[int, ...]  # keys and values, in FP16
    input_bytes: int  # the embedding, which stays on the CPU
    width: int
    # Only from a file: its layers, width, heads, kv_heads and head_size.
    shape: Mapping[str, int] = field(default_factory=dict, compare=False)

    @property
    def layers(self) -> int:
        """The number of layers, without the output layer."""
        return len(self.weight_bytes) - 1

    @classmethod
    def like(
        cls, layers: int, width: int, bytes_per_weight: float = 0.6, *, heads_per_kv_head: int = 1
    ) -> "Sizes":
        """Return the sizes of a plain transformer with 32,000 tokens, for when there is no file.

        With grouped-query attention, `heads_per_kv_head` query heads share their keys and values.
        That shrinks the cache. The number of weights is taken to stay the same.
        """
        if heads_per_kv_head < 1:
            raise LabproofError(f"heads_per_kv_head is {heads_per_kv_head}. Give 1 or more.")
        layer_parameters = 12 * width**2
        embedding_parameters = 32_000 * width
        parameters = (layer_parameters,) * layers + (embedding_parameters,)
        layer_cache = 2 * width * _FP16_BYTES // heads_per_kv_head  # a key and a value
        return cls(
            weight_bytes=tuple(round(count * bytes_per_weight) for count in parameters),
            parameters=parameters,
            cache_bytes_per_token=(layer_cache,) * layers + (0,),
            input_bytes=round(embedding_parameters * bytes_per_weight),
            width=width,
        )


def sample_sizes() -> Sizes:
    """Return the sizes of the lab's own model, SmolLM2-135M in 8 bits, without making its file."""
    layers, width, hidden, vocabulary = 30, 576, 1536, 49_152
    heads, kv_heads, head_size = 9, 3, 64
    matrices = 2 * width * (heads + kv_heads) * head_size + 3 * width * hidden
    embedding = vocabulary * width  # the output layer has a copy of it

    def file_bytes(in_matrices: int, norms: int) -> int:
        """A block of 32 weights takes 34 bytes, with its scale. A norm stays in fp32."""
        return in_matrices // 32 * 34 + 4 * norms * width

    return Sizes(
        weight_bytes=(file_bytes(matrices, norms=2),) * layers + (file_bytes(embedding, norms=1),),
        parameters=(matrices + 2 * width,) * layers + (embedding + width,),
        cache_bytes_per_token=(2 * kv_heads * head_size * _FP16_BYTES,) * layers + (0,),
        input_bytes=file_bytes(embedding, norms=0),
        width=width,
        shape={
            "layers": layers,
            "width": width,
            "heads": heads,
            "kv_heads": kv_heads,
            "head_size": head_size,
        },
    )


def read_sizes(path: str | Path) -> Sizes:
    """Return the sizes of the dense transformer in a GGUF file, without loading its weights."""
    from gguf import GGUFReader

    try:
        return _sizes(GGUFReader(Path(path).expanduser()))
    except (OSError, ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise LabproofError(
            f"{path} cannot be read as a language model in GGUF ({error}). Check the path, and "
            "that its download finished."
        ) from error


class _Metadata:
    """The settings in a file. Most of their keys begin with the name of the architecture."""

    def __init__(self, file: "GGUFReader") -> None:
        self._fields = file.fields
        self.architecture: str = file.fields["general.architecture"].contents()

    def required(self, key: str) -> Any:
        return self._fields[f"{self.architecture}.{key}"].contents()

    def optional(self, key: str, default: object) -> Any:
        return self.required(key) if f"{self.architecture}.{key}" in self._fields else default


def _sizes(file: "GGUFReader") -> Sizes:
    if "split.count" in file.fields and file.fields["split.count"].contents() > 1:
        raise LabproofError(
            "This is one part of a model. Join them with `llama-gguf-split --merge`."
        )
    metadata = _Metadata(file)
    layers = metadata.required("block_count")
    width = metadata.required("embedding_length")
    if not 0 < layers <= _MAX_LAYERS:
        raise ValueError(f"it claims {layers} layers")
    if any(metadata.optional(key, 0) for key in _NOT_DENSE_KEYS):
        raise LabproofError(
            f"The planner knows only dense transformers, and this {metadata.architecture} model "
            "has experts or another kind of cache. Let llama.cpp's own --fit place it."
        )

    weight_bytes: Counter[int] = Counter()
    parameters: Counter[int] = Counter()
    is_tied = all(tensor.name != "output.weight" for tensor in file.tensors)
    for tensor in file.tensors:
        for layer in _layers_holding(tensor.name, output_layer=layers, is_tied=is_tied):
            weight_bytes[layer] += int(tensor.n_bytes)
            parameters[layer] += int(tensor.n_elements)
    return Sizes(
        weight_bytes=tuple(weight_bytes[layer] for layer in range(layers + 1)),
        parameters=tuple(parameters[layer] for layer in range(layers + 1)),
        cache_bytes_per_token=(*_cache_bytes_per_token(metadata, layers, width), 0),
        input_bytes=weight_bytes[_INPUT_LAYER],
        width=width,
        shape=_shape(metadata, layers, width),
    )


def _shape(metadata: _Metadata, layers: int, width: int) -> dict[str, int]:
    """If the layers differ in their numbers of heads, the largest counts."""
    heads = int(np.max(metadata.required("attention.head_count")))
    return {
        "layers": layers,
        "width": width,
        "heads": heads,
        "kv_heads": int(np.max(metadata.optional("attention.head_count_kv", heads))),
        "head_size": metadata.optional("attention.key_length", width // heads),
    }


def _layers_holding(tensor: str, output_layer: int, is_tied: bool) -> list[int]:
    """Return the layers that hold a tensor. If `is_tied`, the output layer copies the embedding."""
    if numbered := _NUMBERED_LAYER.match(tensor):
        return [int(numbered[1])]
    if tensor.startswith("output"):
        return [output_layer]
    if tensor == "token_embd.weight" and is_tied:
        return [_INPUT_LAYER, output_layer]
    return [_INPUT_LAYER]


def _cache_bytes_per_token(metadata: _Metadata, layers: int, width: int) -> list[int]:
    """Return the size of one token's keys and values, in each layer."""
    # A count of heads is one number, or a list with a number for each layer.
    heads = metadata.required("attention.head_count")
    cached_heads = np.broadcast_to(metadata.optional("attention.head_count_kv", heads), layers)
    head_size = width // int(np.max(heads))
    key_size = metadata.optional("attention.key_length", head_size)
    value_size = metadata.optional("attention.value_length", head_size)
    return [_FP16_BYTES * (key_size + value_size) * int(count) for count in cached_heads]
