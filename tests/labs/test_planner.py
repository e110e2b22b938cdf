from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from gguf import GGUFWriter
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import LabproofError
from labproof.labs.split import drawn_problem
from labproof.labs.split.gguf_file import Sizes, read_sizes
from labproof.labs.split.planner import CPU, Device, assign, plan, tensor_split_speeds
from labproof.lesson.cost import Link, Roofline
from labproof.proof.identity import Identity

MODEL = Sizes.like(60, 6656)  # about 18 GiB


def card(gib, bandwidth=1e12):
    return Device("card", gib, Roofline(5e13, bandwidth))


def test_the_split_that_llama_cpp_was_seen_to_make():
    assert assign(30, [3, 1]) == (0,) * 24 + (1,) * 7
    assert assign(30, [3, 1], 28) == (CPU,) * 3 + (0,) * 21 + (1,) * 7


def test_a_model_that_fits_on_one_device_gets_the_fastest():
    found = plan(MODEL, 2048, [card(24, 5e11), card(24), card(8, 9e12)])
    assert str(found).startswith("Use one device")
    assert found.command.startswith("CUDA_VISIBLE_DEVICES=1 ")
    assert "--tensor-split" in plan(MODEL, 8192, [card(24), card(24)]).command, "the cache counts"


@given(
    st.lists(st.tuples(st.floats(0, 30), st.floats(1e11, 2e12)), min_size=1, max_size=4),
    st.integers(1, 20_000),
)
def test_a_plan_fits_and_its_flags_give_its_layers(cards, context):
    found = plan(MODEL, context, [card(*each) for each in cards])
    for number, (gib, _) in enumerate(cards):
        assert found.weight_bytes(number) + found.cache_bytes(number) <= max(gib - 0.8, 0) * 2**30
    if any(found.shares):
        assert assign(MODEL.layers, found.shares, sum(found.shares)) == found.places


def test_the_faster_card_is_filled():
    assert plan(MODEL, 256, [card(16, 2e12), card(16)]).shares == [50, 11]
    assert plan(MODEL, 256, [card(16), card(16, 2e12)]).shares == [11, 50]


def test_cutting_tensors_wins_only_on_a_quick_link():
    one = plan(MODEL, 256, [card(24)]).speeds()[1]
    quick, slow = (
        tensor_split_speeds(MODEL, [card(24)] * 2, Link(wait, 1e11))[1] for wait in (1e-6, 1e-3)
    )
    assert slow < one < quick < 2 * one


def small_gguf(**more):
    writer = GGUFWriter("small.gguf", "llama")
    values = {
        "block_count": 2,
        "embedding_length": 8,
        "attention.head_count": 4,
        "attention.head_count_kv": 2,
    }
    for key, value in (values | more).items():
        writer.add_uint32(f"llama.{key}", value)
    for name, rows in {
        "token_embd.weight": 10,
        "blk.0.a": 1,
        "blk.1.a": 2,
        "output_norm.weight": 1,
    }.items():
        writer.add_tensor(name, np.zeros((rows, 8), np.float16))
    for step in (
        writer.write_header_to_file,
        writer.write_kv_data_to_file,
        writer.write_tensors_to_file,
        writer.close,
    ):
        step()
    return Path("small.gguf")


def test_sizes_come_from_the_file():
    assert read_sizes(small_gguf()) == Sizes((16, 32, 176), (8, 16, 88), (16, 16, 0), 160, 8)
    with pytest.raises(LabproofError, match="only dense"):
        read_sizes(small_gguf(expert_count=8))
    with pytest.raises(LabproofError, match="cannot be read"):
        read_sizes("absent.gguf")


@given(st.integers(0, 700))
def test_a_file_cut_short_is_refused_or_whole(length):
    path = small_gguf()
    whole = read_sizes(path)
    path.write_bytes(path.read_bytes()[:length])
    with suppress(LabproofError):
        assert read_sizes(path) == whole


def test_every_drawn_problem_needs_both_cards_and_fits_on_them():
    for number in range(500):
        mine = drawn_problem(Identity(f"s{number}"))
        each = mine.layer_mib + mine.context * mine.cache_kib_per_token // 1024
        held = mine.free_mib[0] // each + (mine.free_mib[1] - mine.output_mib) // each
        assert max(mine.free_mib) < mine.layers * each
        assert held > mine.layers
