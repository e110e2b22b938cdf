"""Real proofs, made without a notebook."""

from labproof.labs import minilm, setup
from labproof.labs.minilm.reference import embed
from labproof.proof.identity import Identity
from labproof.proof.scan import find_blocks

TIMINGS = {"median_ms": 12.345, "max_ms": 20.5, "runs": 5}


def minilm_proof(student, a="The cat sat on the mat.", b="A dog slept.", outputs=None, **course):
    who = Identity(student, **course)
    if outputs is None:
        outputs = embed((a, b, minilm.drawn_sentence(who)), 128)
    inputs = minilm.proof_inputs(a, b, 128)
    return minilm.LAB.prove(who, inputs, outputs, backend="cpu fp32", measured=TIMINGS)


def setup_proof(student, **course):
    """Needs no model."""
    who = Identity(student, **course)
    rows, matrix = setup.drawn_matrices(who)
    return setup.LAB.prove(who, {}, rows @ matrix, backend="cpu fp32", measured=TIMINGS)


def parsed(text):
    (proof,) = find_blocks(text)
    return proof
