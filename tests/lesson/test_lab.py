"""Making and checking a proof through `Lab`, with the kit's own labs as the examples."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import constants

from labproof.errors import LabproofError
from labproof.labs import groqflow
from labproof.labs.minilm import LAB, MODEL, input_warnings
from labproof.lesson import Lab, Verdict
from labproof.proof.identity import Identity
from support.proofs import altered, minilm_proof, parsed, verdict_on

OTHER_REVISION = "a" * 40


def folder_in(cache, model):
    """Where the hub's cache keeps this model at the other revision."""
    return cache / f"models--{model.repo.replace('/', '--')}" / "snapshots" / OTHER_REVISION


def use_only(cache, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


def test_minilm_warns_exactly_when_text_is_cut():
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL.fetch())
    sentences = ["one two three four five six", "one two three four five six seven eight"]
    (warning,) = input_warnings(tokenizer, sentences, 8)
    assert "sentence 2 has 10 tokens" in warning
    assert "never sees 'seven eight'" in warning


def test_outputs_that_overflowed_make_no_proof():
    with pytest.raises(LabproofError, match="NaN"):
        minilm_proof("ada", outputs=np.full((3, 384), np.nan))


@pytest.mark.parametrize(
    ("edit", "found"),
    [
        ({"sentence_a": " "}, "sentence_a is empty"),
        ({"sentence_b": "x" * 4001}, "sentence_b is over 4000 characters"),
        ({"seq_len": "7"}, "seq_len is '7'. Give 8 to 512"),
        ({"seq_len": "many"}, "seq_len is 'many'. Give 8 to 512"),
    ],
)
def test_an_input_that_the_lab_refuses_is_named_in_the_rejection(edit, found):
    proof = parsed(minilm_proof("ada"))
    verdict = LAB.expected_of("ada").verify(replace(proof, inputs={**proof.inputs, **edit}))
    assert verdict.outcome == "rejected"
    assert found in verdict.found


def test_a_proof_is_recomputed_at_the_revision_that_it_names(tmp_path, monkeypatch):
    proof = replace(parsed(minilm_proof("ada")), revision=OTHER_REVISION)
    verify = LAB.expected_of("ada").verify
    assert verify(proof).outcome == "review", "the cache does not hold that revision yet"
    shutil.copytree(MODEL.fetch(), folder_in(tmp_path, MODEL))
    use_only(tmp_path, monkeypatch)
    assert verify(proof).accepted


def assert_groqflow_checks_the_text(task, model, pinned):
    """Make a proof from a run of `model` in PyTorch, which needs no groqflow, and judge it."""
    who = Identity("solution")
    outputs = []
    for text in ("My own words.", groqflow.LAB.draw(who)):
        batch = {name: torch.tensor(array) for name, array in task.batch(text, 16).items()}
        outputs.append(task.summary(model(**batch)[0].detach().numpy(), text, 16))
    inputs = groqflow.proof_inputs("My own words.", 16)
    proof = groqflow.LAB.prove(who, inputs, outputs, backend="cpu", measured={}, model=pinned)
    assert verdict_on(proof, "groqflow").outcome == "verified"
    assert verdict_on(altered(proof, text="Another text"), "groqflow").outcome == "rejected"


def test_a_groqflow_proof_of_an_embedding_model():
    task = groqflow.find_task("MiniLMv2")
    model = transformers.AutoModel.from_pretrained(task.model.fetch())
    assert_groqflow_checks_the_text(task, model, task.model)


def test_a_groqflow_proof_of_an_image_model(tmp_path, monkeypatch):
    """A tiny ResNet with random weights stands in the cache, as another revision of ResNet-50."""
    task = groqflow.find_task("ResNet-50")
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[64], depths=[1], num_labels=100
    )
    model = transformers.ResNetForImageClassification(config).eval()
    # Random weights give all pictures much the same output, so that common part is taken out.
    with torch.no_grad():
        common = model(torch.tensor(task.batch("x", 16)["pixel_values"])).logits[0]
        model.classifier[-1].bias -= common
    model.save_pretrained(folder_in(tmp_path, task.model))
    use_only(tmp_path, monkeypatch)
    assert_groqflow_checks_the_text(task, model, task.model.at(OTHER_REVISION))


def verdict_of_own_lab(recompute):
    lab = Lab("mine", lambda who: "drawn", recompute)
    proof = lab.prove(Identity("ada"), {"mean": 2.5}, [1.0], backend="cpu", measured={})
    return lab.expected_of("ada").verify(parsed(proof))


def test_an_author_can_accept_by_a_check_of_their_own():
    def recompute(proof):
        return Verdict.verified("The mean is right.", expected="2.5", found=proof.inputs["mean"])

    assert verdict_of_own_lab(recompute).accepted


@pytest.mark.parametrize(
    ("recompute", "says"),
    [
        (lambda proof: proof.inputs["note"], r"line \d+ of .*test_lab.py raised KeyError"),
        (lambda proof: __import__("never_installed"), "No module named 'never_installed'"),
        (lambda proof: None, "gave None. Make it return a verdict"),
    ],
    ids=["raises", "lacks a package", "returns nothing"],
)
def test_a_fault_in_recompute_is_an_error_and_no_verdict(recompute, says):
    with pytest.raises(LabproofError, match=says):
        verdict_of_own_lab(recompute)
