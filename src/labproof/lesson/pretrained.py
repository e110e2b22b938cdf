"""Models that several labs use, and loading one as the grader does: fp32, on the CPU."""

from functools import lru_cache
from typing import Any

from labproof.lesson.models import Model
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
    return loader.from_pretrained(model.fetch(), trust_remote_code=False, dtype="float32")
