"""The grader's own computation of a `minilm` proof: fp32, on the CPU."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from labproof.labs.minilm.sentences import is_dummy, proof_inputs
from labproof.lesson.models import Model
from labproof.lesson.pretrained import MINILM, load, one_thread
from labproof.proof.digest import compare
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

MODEL = MINILM
# Between the worst honest bf16 run and the nearest one-word edit: see course/benchmarks.md.
TOLERANCE = 0.03


@lru_cache(maxsize=16)  # one proof often stands in several files
def embed(sentences: tuple[str, ...], seq_len: int, model: Model = MODEL) -> NDArray[np.float32]:
    """Return the mean token vector of each sentence, cut to `seq_len` tokens."""
    import torch

    tokenizer = load(model, "AutoTokenizer")
    encoder = load(model, "AutoModel")
    # Padding changes nothing, so rows are padded only to the longest of them.
    batch = tokenizer(
        list(sentences), padding=True, truncation=True, max_length=seq_len, return_tensors="pt"
    )
    mask = batch["attention_mask"].unsqueeze(-1)
    with torch.inference_mode(), one_thread():
        vectors = encoder(**batch).last_hidden_state
        return np.asarray((vectors * mask).sum(dim=1) / mask.sum(dim=1))


def recompute(proof: Proof) -> Verdict:
    """Embed the proof's three sentences again, and return the verdict."""
    sentence_a = proof.inputs.get("sentence_a", "")
    sentence_b = proof.inputs.get("sentence_b", "")
    inputs = proof_inputs(sentence_a, sentence_b, proof.inputs.get("seq_len", ""))
    if is_dummy(sentence_a) and is_dummy(sentence_b):
        return Verdict.rejected(
            "The proof is for the dummy input.",
            expected="sentences of your own",
            found="the two sentences that the lab starts with",
            next_step="set sentence_a and sentence_b to your own words and run the lab again",
        )
    sentences = (sentence_a, sentence_b, proof.drawn)
    outputs = embed(sentences, int(inputs["seq_len"]), MODEL.at(proof.revision))
    # An embedding means what its direction does, and it is usual to scale one to length 1.
    return compare(proof, outputs, TOLERANCE, check_size=False)
