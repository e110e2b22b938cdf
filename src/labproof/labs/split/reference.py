"""The whole GPT-2, from transformers, which every split is checked against."""

import numpy as np
from numpy.typing import NDArray

from labproof.lesson.models import Model
from labproof.lesson.pretrained import GPT2, load

_MAX_TOKENS = 48


def token_ids(text: str) -> list[int]:
    """Return GPT-2's tokens for the text, or the first 48 if it has more."""
    return _tokenize(text, GPT2)


def whole_logits(text: str, model: Model = GPT2) -> NDArray[np.float64]:
    """Return the logits of the token after the text, less their mean, in fp32 on the CPU."""
    import torch

    ids = _tokenize(text, model)
    # The padding needs no mask, since no token sees those after it.
    padded = torch.tensor([ids + [0] * (_MAX_TOKENS - len(ids))])
    with torch.inference_mode():
        (row,) = load(model, "AutoModelForCausalLM")(input_ids=padded).logits
    logits = row[len(ids) - 1].numpy().astype(np.float64)
    return np.asarray(logits - logits.mean())


def _tokenize(text: str, model: Model) -> list[int]:
    tokenizer = load(model, "AutoTokenizer")
    return list(tokenizer(text, truncation=True, max_length=_MAX_TOKENS)["input_ids"])
