"""Models that several labs use, and loading one as the grader does: fp32, on the CPU."""

from functools import lru_cache
from typing import Any

from labproof.lesson.models import Model

MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
GPT2 = Model("openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e", MODEL_FILES, 550)
MINILM = Model(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MODEL_FILES,
    megabytes=92,
)
SMOLLM = Model(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    (*MODEL_FILES, "generation_config.json", "special_tokens_map.json"),
    272,
)


@lru_cache(maxsize=4)
def load(model: Model, auto_class: str) -> Any:
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # BERT lists the heads that it leaves out
    options = {} if auto_class == "AutoTokenizer" else {"dtype": "float32"}
    return getattr(transformers, auto_class).from_pretrained(
        model.fetch(), trust_remote_code=False, **options
    )
