import warnings
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from labproof.labs.minilm import MODEL, input_warnings
from labproof.labs.minilm.reference import embed
from labproof.labs.minilm.tools import sentence_figure, time_by_operation
from labproof.lesson import quietly
from support.exercises import check_answer


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(MODEL.fetch())


def test_text_that_becomes_unk_is_named(tokenizer):
    (warning,) = input_warnings(tokenizer, ["Кошка спит", "A 🐧 waits"], 16)
    assert "sentence 2" in warning
    assert "'🐧'" in warning


def test_no_token_is_drawn_as_an_empty_box(tokenizer):
    batch = tokenizer(["我 한국어"], return_tensors="pt")
    with warnings.catch_warnings(action="error"):  # matplotlib warns of a glyph that it lacks
        sentence_figure(tokenizer, batch, np.eye(1)).savefig(BytesIO())


def test_nobody_is_told_to_shorten_the_drawn_sentence(tokenizer):
    (warning,) = input_warnings(tokenizer, ["Yes", "No", "one two three four five six seven"], 8)
    assert warning.endswith("It is the drawn one, so raise seq_len.")


def check_attention(body):
    return check_answer("minilm", "masked_attention", body)


def test_attention_with_a_softmax_written_out_passes():
    body = """
    powers = (torch.einsum("rhid,rhjd->rhij", q, k) / q.size(-1) ** 0.5).exp() * mask
    return powers / powers.sum(-1, keepdim=True) @ v
"""
    assert check_attention(body).is_solved


def test_a_call_of_pytorchs_attention_is_no_answer():
    body = "    return torch.nn.functional.scaled_dot_product_attention(q, k, v, mask)\n"
    assert "a call of `scaled_dot_product_attention`" in check_attention(body).attempt.fault


def test_a_profile_without_the_gpus_times_gives_the_cpus_and_says_so(capsys):
    with quietly(), torch.profiler.profile() as profiler:
        torch.nn.functional.gelu(torch.ones(1000))
    assert time_by_operation(profiler, SimpleNamespace(name="cuda"))["GELU"] > 0
    assert "could not record the GPU" in capsys.readouterr().out


def test_recomputing_leaves_torch_with_the_threads_that_it_had():
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        embed(("A sentence that no other test embeds.",), 16)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
