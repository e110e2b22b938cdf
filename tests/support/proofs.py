"""Real proofs, made without a notebook."""

import random

from labproof.labs import minilm, setup
from labproof.labs.minilm.reference import embed
from labproof.proof.identity import Identity
from labproof.proof.scan import find_blocks


def _timings(student):
    """Test data that differs between students, as real timings do."""
    median = random.Random(student).uniform(10, 200)
    return {"median_ms": median, "max_ms": 1.2 * median, "runs": 5}


def minilm_proof(student, a="The cat sat on the mat.", b="A dog slept.", outputs=None, **course):
    who = Identity(student, **course)
    if outputs is None:
        outputs = embed((a, b, minilm.drawn_sentence(who)), 128)
    inputs = minilm.proof_inputs(a, b, 128)
    return minilm.LAB.prove(who, inputs, outputs, backend="cpu fp32", measured=_timings(student))


def setup_proof(student, **course):
    """Needs no model."""
    who = Identity(student, **course)
    rows, matrix = setup.drawn_matrices(who)
    return setup.LAB.prove(who, {}, rows @ matrix, backend="cpu fp32", measured=_timings(student))


def parsed(text):
    (proof,) = find_blocks(text)
    return proof
