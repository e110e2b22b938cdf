import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from labproof.errors import LabproofError
from labproof.labs.minilm import LAB, MODEL, input_warnings
from labproof.lesson.backends import choose_backend
from labproof.lesson.form import Form
from labproof.places import HEADLESS_VARIABLE
from support.commands import labproof, shell
from support.proofs import minilm_proof, parsed


def test_a_backend_asked_for_by_name_is_never_swapped(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert str(choose_backend("auto")) == "cpu fp32"
    with pytest.raises(LabproofError, match="sees no GPU"):
        choose_backend("cuda")
    with pytest.raises(LabproofError, match="Did you mean 'onnx'"):
        choose_backend("onx")


def test_warns_exactly_when_text_is_cut():
    tokenizer = AutoTokenizer.from_pretrained(MODEL.fetch())
    sentences = ["one two three four five six", "one two three four five six seven eight"]
    (warning,) = input_warnings(tokenizer, sentences, 8)
    assert "sentence 2 has 10 tokens" in warning
    assert "never sees 'seven eight'" in warning


def test_outputs_that_overflowed_make_no_proof():
    with pytest.raises(LabproofError, match="NaN"):
        minilm_proof("ada", outputs=np.full((3, 384), np.nan))


def test_typed_text_returns_unless_its_parameter_changed(monkeypatch):
    saved = {"format": 1, "typed": {"a": "mine", "b": "mine"}, "over": {"a": "old", "b": "old"}}
    Path("lab-typed.json").write_text(json.dumps(saved))
    form = Form("lab", a="old", b="from papermill")
    assert (form["a"], form["b"]) == ("mine", "from papermill")
    monkeypatch.setenv(HEADLESS_VARIABLE, "1")
    assert Form("lab", a="old")["a"] == "old"


def test_a_proof_is_recomputed_at_the_revision_that_it_names(tmp_path, monkeypatch):
    from huggingface_hub import constants

    proof, revision = parsed(minilm_proof("ada")), "a" * 40
    snapshots = tmp_path / MODEL.fetch().parents[1].name / "snapshots"
    shutil.copytree(MODEL.fetch(), snapshots / revision)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert LAB.expected_of("ada").verify(replace(proof, revision=revision)).accepted


def test_doctor_gives_the_fix_for_an_empty_cache_offline(tmp_path):
    assert labproof("doctor").exit_code == 0
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert "labproof download" in shell("labproof", "doctor", env=offline, status=1).stdout
