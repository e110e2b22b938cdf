"""Models that several labs use, and loading one as the grader does: fp32, on the CPU."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from labproof.errors import LabproofError
from labproof.lesson.memory import GB, HostMemory, Weights, host_memory, weights_of
from labproof.lesson.models import Model
from labproof.proof.verdict import Verdict
from labproof.system.packages import require

MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
GPT2 = Model(
    repo="openai-community/gpt2",
    revision="607a30d783dfa663caf39e06633721c8d4cfcd7e",
    files=MODEL_FILES,
    megabytes=550,
)
MINILM = Model(
    repo="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    files=MODEL_FILES,
    megabytes=92,
)
SMOLLM = Model(
    repo="HuggingFaceTB/SmolLM2-135M-Instruct",
    revision="12fd25f77366fa6b3b4b768ec3050bf629380bac",
    files=(*MODEL_FILES, "generation_config.json", "special_tokens_map.json"),
    megabytes=272,
)
_FP32_BYTES = 4


class TooLarge(LabproofError):
    """A model does not fit here. `verdict` is for a proof that so cannot be recomputed."""

    def __init__(self, model: Model, weights: Weights, memory: HostMemory) -> None:
        need = f"{weights.size / GB:.1f} GB for the weights of {model.repo} in fp32 (modelled)"
        request = memory.advised_request(weights.size, weights.converted_from)
        more = f"with `--memory {request}`" if memory.is_a_jobs else f"on a machine with {request}"
        super().__init__(f"This needs {need}, and {memory}. Run it again {more}.")
        self.verdict = Verdict.review(
            "There is too little memory here to recompute the proof, which may well be right.",
            expected=need,
            found=f"that {memory}",
            next_step=f"an instructor grades it again, with --force, on a machine or a kind of "
            f"node with {request} of memory, or decides on the review page",
        )


@lru_cache(maxsize=4)
def load(model: Model, auto_class: str) -> Any:
    """Load a model or its tokenizer, with the class of transformers that `auto_class` names."""
    # Without torch, transformers imports, and fails later with an error of its own.
    require("torch", "transformers")
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # BERT lists the heads that it leaves out
    loader = getattr(transformers, auto_class)
    if auto_class == "AutoTokenizer":
        return loader.from_pretrained(model.fetch(), trust_remote_code=False)
    _make_room(model, auto_class)
    return loader.from_pretrained(model.fetch(), trust_remote_code=False, dtype="float32")


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch to one thread, for a small model.

    Its threads spin while they wait for one another. With notebooks on the other cores, that made
    one MiniLM proof cost 0.2 CPU s in place of 0.03.
    """
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _make_room(model: Model, auto_class: str) -> None:
    """Forget the models loaded before if that makes room for this one, or raise `TooLarge`."""
    weights = weights_of(model.fetch(), auto_class, _FP32_BYTES)
    if weights is None or host_memory().fits(weights.size):
        return
    load.cache_clear()
    gc.collect()
    memory = host_memory()
    if not memory.fits(weights.size):
        raise TooLarge(model, weights, memory)
