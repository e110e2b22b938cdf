"""Lab `split` with the real llama.cpp."""

import json
import random

import pytest

from labproof.labs.split.gguf_file import read_sizes
from labproof.labs.split.llama import bench, rpc_servers, sample_gguf
from labproof.labs.split.planner import CPU, Device, Plan, assign, plan
from labproof.lesson.cost import Roofline
from support.commands import conda_environment, figures_after, labproof, run_lab, shell
from support.proofs import assert_forgeries_are_rejected

LOGIT_TOLERANCE = 1e-3


@pytest.fixture(scope="module")
def sizes():
    conda_environment("llama.cpp")
    return read_sizes(sample_gguf())


def test_the_lab(sizes):
    proof, said = run_lab("split")
    gaps = figures_after("by at most", said)
    assert len(gaps) == 2
    assert max(gaps) < LOGIT_TOLERANCE
    assert "Device 0 with -ts 3/1: 24 layers, 86.17 MiB" in said
    assert_forgeries_are_rejected(
        proof, "split", {"text": "Three cards are not always faster than"}
    )


def test_the_cache_is_what_llama_cpp_reports_and_its_log_is_read(sizes, tmp_path):
    run = bench(sample_gguf(), "-ngl 0 -p 0 -n 2 -d 260 -r 1")
    alone = Plan(sizes, 262, [], (CPU,) * 31)
    assert run.cache_mib["CPU"] == pytest.approx(alone.cache_bytes(CPU) / 2**20, rel=0.01)
    table = shell(
        conda_environment("llama.cpp") / "bin/llama-bench",
        "-m",
        sample_gguf(),
        "-p",
        4,
        "-n",
        2,
        "-r",
        2,
        "-t",
        1,
    )
    (tmp_path / "bench.log").write_text(table.stdout)
    (rates,) = json.loads(labproof("inspect", "bench.log", "--json").stdout)[
        "llama_tokens_per_second"
    ]
    assert {name: len(found) for name, found in rates.items()} == {"prompt": 1, "generation": 1}


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 3])
def test_the_planner_agrees_with_llama_cpp_on_real_rpc_servers(sizes, count):
    chance, worst = random.Random(count), 0.0
    splits = [
        ([1] * count, -1),
        ([0, *[1] * (count - 1)], 99),
        ([*[1] * (count - 1), 0], 30),
        ([1] * count, 1),
    ]
    splits += [
        (
            [round(chance.uniform(0.1, 9), 1) for _ in range(count)],
            chance.choice([-1, chance.randint(2, 31)]),
        )
        for _ in range(10)
    ]
    for _ in range(4):  # and the planner's own
        cards = [
            Device("a", chance.uniform(0.03, 0.09), Roofline(1e12, chance.uniform(1e11, 1e12)))
            for _ in range(count)
        ]
        shares = plan(sizes, 256, cards, reserve_gib=0).shares
        splits.append((shares, sum(shares)))
    with rpc_servers(count) as servers:
        for number, (shares, offloaded) in enumerate(splits):
            prompt = 300 if number == 0 else 1
            flags = f"--rpc {','.join(servers)} -ts {'/'.join(map(str, shares))} -ngl {offloaded}"
            run = bench(sample_gguf(), f"{flags} -p {prompt} -n 0 -r 1 --no-warmup", with_rpc=True)
            ours = Plan(sizes, prompt, [], assign(sizes.layers, shares, offloaded))
            assert run.places == tuple(
                "CPU" if place == CPU else f"RPC{place}" for place in ours.places
            ), flags
            for place, name in [(CPU, "CPU"), *enumerate(servers)]:
                for theirs, predicted in (
                    (run.weights_mib, ours.weight_bytes),
                    (run.cache_mib, ours.cache_bytes),
                ):
                    assert predicted(place) / 2**20 == pytest.approx(
                        theirs[name], rel=0.05, abs=0.006
                    ), (flags, name)
                    worst = max(worst, abs(predicted(place) / 2**20 - theirs[name]))
    print(f"{len(splits)} splits; worst difference {worst:.3f} MiB")
