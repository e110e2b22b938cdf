"""A proof holds the size of its outputs as well as their direction."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from labproof.labs import minilm, setup
from labproof.labs.minilm.reference import embed
from labproof.lesson import Lab, compare, drawn_array
from labproof.proof.block import render
from labproof.proof.identity import Identity
from support.proofs import altered, minilm_proof, parsed, setup_proof, verdict_on

ROWS = drawn_array("rows", 2, 64)


def proof_of(outputs):
    lab = Lab("own", draw=lambda who: "", recompute=None)
    return parsed(lab.prove(Identity("ada"), {}, outputs, backend="cpu", measured={}))


def in_format_1(proof):
    text = render(replace(proof, sizes=()))
    assert text.startswith("BEGIN LABPROOF 1")
    return parsed(text)


@pytest.mark.parametrize(
    ("claimed", "right", "tolerance", "outcome"),
    [
        (3.7, 3.7, 0.03, "verified"),
        ([3.75], 3.7, 0.03, "verified"),
        (42, 3.7, 0.03, "rejected"),
        (3.5, 3.7, 0.03, "rejected"),
        (-3.7, 3.7, 0.03, "rejected"),
        (0, 3.7, 0.03, "rejected"),
        (0, 0, 0.03, "verified"),
        (42, 0, 0.03, "rejected"),
        (0.1, 0.1, 0, "verified"),
        (1_000_001, 1_000_000, 0, "rejected"),
        (2e-35, 1e-35, 0.03, "rejected"),
        (1e60, 3.7, 0.03, "rejected"),
        (3.7, math.nan, 0.03, "rejected"),
        ([[1], [42]], [[1], [2]], 0.03, "rejected"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_single_number_is_compared_by_its_value(claimed, right, tolerance, outcome):
    assert compare(proof_of(claimed), right, tolerance).outcome == outcome


@pytest.mark.parametrize(
    ("check_size", "outcome"), [(True, "rejected"), (None, "review"), (False, "verified")]
)
@pytest.mark.parametrize("factors", [[2, 2], [1, 0.9]])
def test_the_lab_says_what_scaled_rows_earn(factors, check_size, outcome):
    scaled = ROWS * np.array(factors)[:, np.newaxis]
    assert compare(proof_of(scaled), ROWS, 0.03, check_size=check_size).outcome == outcome
    assert compare(proof_of(ROWS), ROWS, 0.03, check_size=check_size).outcome == "verified"


@pytest.mark.parametrize("check_size", [True, None])
@pytest.mark.parametrize(
    ("claimed", "right", "outcome"),
    [(42, 3.7, "review"), (-42, 3.7, "rejected"), (ROWS, ROWS, "verified")],
)
def test_a_block_of_format_1_cannot_vouch_for_a_single_number(claimed, right, outcome, check_size):
    old = in_format_1(proof_of(claimed))
    assert compare(old, right, 0.03, check_size=check_size).outcome == outcome


@pytest.mark.parametrize(
    ("sizes", "outcome"),
    [((1.0,), "rejected"), ((math.nan, 1.0), "review"), ((math.inf, -1.0), "review")],
)
def test_sizes_that_no_lab_would_print(sizes, outcome):
    forged = altered(setup_proof("ada"), sizes=sizes)
    assert verdict_on(forged, "setup", "ada").outcome == outcome


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("factor", "outcome"), [(1, "verified"), (1.1, "rejected")])
def test_a_product_in_half_precision_has_the_right_size(dtype, factor, outcome):
    for student in "abcdefghij":
        who = Identity(student)
        rows, matrix = (torch.tensor(each, dtype=dtype) for each in setup.drawn_matrices(who))
        product = factor * (rows @ matrix).float().numpy()
        proof = setup.LAB.prove(who, {}, product, backend="cpu", measured={})
        assert verdict_on(proof, "setup", student).outcome == outcome


def test_embeddings_may_be_scaled_to_length_1():
    sentences = ("A cat sat.", "A dog slept.", minilm.drawn_sentence(Identity("ada")))
    vectors = embed(sentences, 128)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    proof = minilm_proof("ada", *sentences[:2], outputs=unit)
    assert verdict_on(proof, "minilm", "ada").outcome == "verified"
