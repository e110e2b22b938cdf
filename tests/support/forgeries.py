"""Honest and forged MiniLM proofs by the hundred, for the test and the benchmark."""

import random
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from labproof.labs.minilm import MODEL, drawn_sentence
from labproof.proof.identity import Identity
from support.proofs import altered, minilm_proof, verdict_on
from support.sentences import change_one_word, sentence

PRECISIONS = ("float32", "float16", "bfloat16")
FORGERIES = (
    "one word changed",
    "one word changed, digest made anew",
    "another student's block",
    "another student's block, id changed",
    "random outputs",
)


@dataclass(frozen=True)
class HandedInBlock:
    student: str  # who hands it in
    text: str


def verdicts(count):
    """Return the verdicts on `count` proofs of each precision and each kind of forgery."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL.fetch())
    models = {name: AutoModel.from_pretrained(MODEL.fetch(), dtype=name) for name in PRECISIONS}
    by_kind = defaultdict(list)
    for seed in range(count):
        for kind, block in _one_of_each_kind(seed, tokenizer, models).items():
            by_kind[kind].append(verdict_on(block.text, "minilm", block.student))
    return dict(by_kind)


def _one_of_each_kind(seed, tokenizer, models):
    rng = random.Random(seed)
    student = f"s{seed}"
    other = f"other{seed}"
    first = sentence(rng)
    second = sentence(rng)
    sentences = [first, second, drawn_sentence(Identity(student))]
    batch = tokenizer(sentences, padding=True, return_tensors="pt")
    outputs = {precision: _embed(models[precision], batch) for precision in PRECISIONS}
    blocks = {
        precision: HandedInBlock(student, minilm_proof(student, first, second, outputs[precision]))
        for precision in PRECISIONS
    }

    honest = blocks["float32"].text
    edited = change_one_word(first, rng)
    with_new_digest = minilm_proof(student, edited, second, outputs["float32"])
    relabelled = altered(honest, who=Identity(other), drawn=drawn_sentence(Identity(other)))
    noise = np.random.default_rng(seed).normal(size=(3, 384))
    return blocks | {
        "one word changed": HandedInBlock(student, altered(honest, sentence_a=edited)),
        "one word changed, digest made anew": HandedInBlock(student, with_new_digest),
        "another student's block": HandedInBlock(other, honest),
        "another student's block, id changed": HandedInBlock(other, relabelled),
        "random outputs": HandedInBlock(student, minilm_proof(student, first, second, noise)),
    }


def _embed(model, batch):
    """Return the mean of each sentence's token vectors, without the padding."""
    mask = batch["attention_mask"].unsqueeze(-1)
    with torch.inference_mode():
        tokens = model(**batch).last_hidden_state.float()
        return ((tokens * mask).sum(dim=1) / mask.sum(dim=1)).numpy()
