"""Checking a translation by the model's own score for it. The text may differ between devices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from labproof.labs.della.families import Prompting

if TYPE_CHECKING:
    from transformers import PreTrainedModel

MAX_TOKENS = 96  # of a translation in a proof
# A row for each place in a translation, with a score for each token of the vocabulary.
Logits = NDArray[np.float32]


def end_tokens(model: "PreTrainedModel") -> list[int]:
    """Return the tokens with which this model ends an answer."""
    return [int(token) for token in np.atleast_1d(model.generation_config.eos_token_id)]


def logits_for(
    model: "PreTrainedModel", prompting: Prompting, sentence: str, tokens: Sequence[int]
) -> Logits:
    """Return the model's scores at each place in a translation, given the tokens before it."""
    import torch

    batch = dict(prompting.tokenizer(prompting.prompts([sentence]), **prompting.tokenizer_options))
    all_but_the_last = tokens[:-1]
    if prompting.family == "chat":
        prompt = batch["input_ids"][0].tolist()
        batch = {"input_ids": torch.tensor([[*prompt, *all_but_the_last]])}
    else:
        start = [model.generation_config.decoder_start_token_id, *prompting.forced.values()]
        batch["decoder_input_ids"] = torch.tensor([[*start, *all_but_the_last]])
    batch = {name: tensor.to(model.device) for name, tensor in batch.items()}
    with torch.inference_mode():
        logits = model(**batch).logits
    at_the_translation = logits[0, -len(tokens) :]
    return np.asarray(at_the_translation.float().cpu())


def regret(logits: Logits, tokens: Sequence[int]) -> float:
    """Return how far the worst token's score is below the best at its place, in nats."""
    best = logits.max(axis=1)
    chosen = logits[np.arange(len(tokens)), tokens]
    return float((best - chosen).max())


def summary(logits: Logits) -> NDArray[np.float64]:
    """Return the vector that a proof records: each token's mean score, less the mean of all."""
    mean_scores = logits.astype(np.float64).mean(axis=0)
    return np.asarray(mean_scores - mean_scores.mean())
