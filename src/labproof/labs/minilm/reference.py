"""The grader's own computation of a `minilm` proof: fp32, on the CPU."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from labproof.errors import LabproofError
from labproof.labs.minilm.sentences import is_dummy, proof_inputs
from labproof.lesson.models import Model
from labproof.lesson.pretrained import MINILM, load
from labproof.proof.digest import compare
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

MODEL = MINILM
# Between the worst honest bf16 run and the nearest one-word edit: see course/benchmarks.md.
TOLERANCE = 0.03


@lru_cache(maxsize=16)  # one proof often stands in several files
def embed(sentences: tuple[str, ...], seq_len: int, model: Model = MODEL) -> NDArray[np.float32]:
    """The mean token vector of each sentence. Padding changes nothing, so there is little."""
    import torch

    tokenizer, encoder = load(model, "AutoTokenizer"), load(model, "AutoModel")
    batch = tokenizer(
        list(sentences), padding=True, truncation=True, max_length=seq_len, return_tensors="pt"
    )
    mask = batch["attention_mask"].unsqueeze(-1)
    with torch.inference_mode():
        return np.asarray((encoder(**batch)[0] * mask).sum(dim=1) / mask.sum(dim=1))


def recompute(proof: Proof) -> Verdict:
    sentences = [proof.inputs.get(name, "") for name in ("sentence_a", "sentence_b")]
    try:
        seq_len = int(proof.inputs.get("seq_len", "0"))
        proof_inputs(sentences[0], sentences[1], seq_len)
    except (ValueError, LabproofError) as error:
        return Verdict.rejected(
            "The proof's inputs are not ones that the lab accepts.",
            expected="two sentences and a sequence length",
            found=str(error)[:200].rstrip("."),
            next_step="run the lab again, and hand in its proof unchanged",
        )
    if all(map(is_dummy, sentences)):
        return Verdict.rejected(
            "The proof is for the dummy input.",
            expected="sentences of your own",
            found="the two sentences that the lab starts with",
            next_step="set sentence_a and sentence_b to your own words and run the lab again",
        )
    outputs = embed((*sentences, proof.drawn), seq_len, MODEL.at(proof.revision))
    return compare(proof, outputs, TOLERANCE)
