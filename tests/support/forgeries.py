"""Honest and forged MiniLM proofs by the hundred, for the test and the benchmark."""

import random
from dataclasses import replace

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from labproof.labs.minilm import LAB, MODEL, drawn_sentence
from labproof.proof.block import render
from labproof.proof.evidence import Evidence
from labproof.proof.identity import Identity
from labproof.proof.judge import judge
from labproof.proof.scan import find_blocks
from support.proofs import minilm_proof, parsed
from support.sentences import change_one_word, sentence

PRECISIONS = ("float32", "float16", "bfloat16")
FORGERIES = (
    "one word changed",
    "one word changed, digest made anew",
    "another student's block",
    "another student's block, id changed",
    "random outputs",
)


def verdicts(count):
    """For each kind of proof, the verdicts on `count` of them."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL.fetch())
    models = {name: AutoModel.from_pretrained(MODEL.fetch(), dtype=name) for name in PRECISIONS}
    found = {kind: [] for kind in PRECISIONS + FORGERIES}
    for seed in range(count):
        for kind, (student, text) in _cases(seed, tokenizer, models).items():
            evidence = [Evidence("proof.txt", tuple(find_blocks(text)))]
            found[kind].append(judge(evidence, LAB.expected_of(student)))
    return found


def _cases(seed, tokenizer, models):
    rng, me, other = random.Random(seed), f"s{seed}", f"other{seed}"
    a, b = sentence(rng), sentence(rng)
    batch = tokenizer([a, b, drawn_sentence(Identity(me))], padding=True, return_tensors="pt")
    mask = batch["attention_mask"].unsqueeze(-1)
    with torch.inference_mode():
        outputs = {
            name: ((model(**batch)[0].float() * mask).sum(1) / mask.sum(1)).numpy()
            for name, model in models.items()
        }
    honest = {name: (me, minilm_proof(me, a, b, outputs[name])) for name in PRECISIONS}
    text = honest["float32"][1]
    proof, edited = parsed(text), change_one_word(a, rng)
    relabelled = replace(proof, who=Identity(other), drawn=drawn_sentence(Identity(other)))
    forged = [
        (me, render(replace(proof, inputs={**proof.inputs, "sentence_a": edited}))),
        (me, minilm_proof(me, edited, b, outputs["float32"])),
        (other, text),
        (other, render(relabelled)),
        (me, minilm_proof(me, a, b, np.random.default_rng(seed).normal(size=(3, 384)))),
    ]
    return honest | dict(zip(FORGERIES, forged, strict=True))
