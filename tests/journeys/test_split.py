"""Lab `split` with the real llama.cpp."""

import json
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest

from labproof import places
from labproof.labs.split.gguf_file import read_sizes
from labproof.labs.split.llama import bench, rpc_servers, sample_gguf
from labproof.labs.split.planner import CPU, Device, Plan, assign, plan
from labproof.lesson import Roofline
from support.commands import conda_environment, figures_after, labproof, run_lab, shell
from support.proofs import assert_forgeries_are_rejected, verdict_on

LOGIT_TOLERANCE = 1e-3
ALL_LAYERS = -1


@dataclass(frozen=True)
class LabRun:
    proof: str
    printed: str


@pytest.fixture(scope="module")
def sizes():
    conda_environment("llama.cpp")
    return read_sizes(sample_gguf())


@pytest.fixture(scope="module")
def lab(sizes, tmp_path_factory):
    return LabRun(*run_lab("split", out=tmp_path_factory.mktemp("split")))


def test_both_splits_give_the_whole_models_logits(lab):
    gaps = figures_after("by at most", lab.printed)
    assert len(gaps) == 2
    assert max(gaps) < LOGIT_TOLERANCE


def test_the_lab_predicts_where_the_layers_go(lab):
    assert "Device 0 with -ts 3,1: 24 layers, 86.17 MiB" in lab.printed


def test_the_proof_is_verified_and_its_forgeries_are_not(lab):
    other_text = {"text": "Three cards are not always faster than"}
    assert_forgeries_are_rejected(lab.proof, "split", other_text)


# It lists two GPUs, and runs the real program on the CPU. With no threads, that program aborts.
CRASHES_BY_ROWS = """#!/bin/bash
[ "$1" = --list-devices ] && exec printf '  CUDA0: a card\\n  CUDA1: a card\\n'
case "$*" in *"-sm row"*) threads=0 ;; *) threads=1 ;; esac
exec {program} -m "$2" -dev none -ngl 0 -p 4 -n 2 -r 1 -t $threads -v -o jsonl
"""


@pytest.mark.slow
def test_a_mode_that_crashes_costs_the_lab_no_other_mode_figure_or_proof(monkeypatch, tmp_path):
    real = conda_environment("llama.cpp")
    model = sample_gguf()
    monkeypatch.setenv("LABPROOF_HOME", str(tmp_path / "home"))
    program = places.home() / "envs/llama.cpp/bin/llama-bench"
    program.parent.mkdir(parents=True)
    program.write_text(CRASHES_BY_ROWS.format(program=real / "bin/llama-bench"))
    program.chmod(0o755)
    shutil.copy(real / "labproof-installed", program.parents[1])

    proof, printed = run_lab("split", out="out", gguf=model)
    assert "The mode 'two GPUs, rows'" in printed
    assert "GGML_ASSERT" in printed
    cells = nbformat.read("out/split.ipynb", as_version=4).cells
    (results,) = [cell.outputs for cell in cells if "prefill_bars =" in cell.source]
    text = "".join(output.get("text", "") for output in results)
    assert [line.partition(":")[0] for line in text.splitlines()] == ["one GPU", "two GPUs, layers"]
    assert "image/png" in results[-1].data
    assert verdict_on(proof, "split").outcome == "verified"


def test_the_cache_is_what_llama_cpp_reports(sizes):
    run = bench(sample_gguf(), "-ngl 0 -p 0 -n 2 -d 260 -r 1")
    on_the_cpu = Plan(sizes, context=262, devices=[], places=(CPU,) * 31)
    assert run.cache_mib["CPU"] == pytest.approx(on_the_cpu.cache_bytes(CPU) / 2**20, rel=0.01)


def test_inspect_reads_llama_benchs_own_table():
    program = conda_environment("llama.cpp") / "bin/llama-bench"
    flags = ["-p", 4, "-n", 2, "-r", 2, "-t", 1]
    Path("bench.log").write_text(shell(program, "-m", sample_gguf(), *flags).stdout)
    report = json.loads(labproof("inspect", "bench.log", "--json").stdout)
    (rates,) = report["llama_tokens_per_second"]
    assert {name: len(found) for name, found in rates.items()} == {"prompt": 1, "generation": 1}


@dataclass(frozen=True)
class Split:
    shares: list[float]
    n_gpu_layers: int
    prompt_tokens: int = 1

    @property
    def flags(self):
        shares = "/".join(map(str, self.shares))
        return f"-ts {shares} -ngl {self.n_gpu_layers} -p {self.prompt_tokens}"


def splits_to_try(sizes, devices):
    """Return the edge cases, ten random splits, and four of the planner's own."""
    chance = random.Random(devices)
    others = [1] * (devices - 1)
    splits = [
        Split([1, *others], ALL_LAYERS, prompt_tokens=300),
        Split([0, *others], n_gpu_layers=99),
        Split([*others, 0], n_gpu_layers=30),
        Split([1, *others], n_gpu_layers=1),
    ]
    for _ in range(10):
        shares = [round(chance.uniform(0.1, 9), 1) for _ in range(devices)]
        splits.append(Split(shares, chance.choice([ALL_LAYERS, chance.randint(2, 31)])))
    for _ in range(4):
        cards = [
            Device("a", chance.uniform(0.03, 0.09), Roofline(1e12, chance.uniform(1e11, 1e12)))
            for _ in range(devices)
        ]
        shares = plan(sizes, 256, cards, reserve_gib=0).shares
        splits.append(Split(shares, sum(shares)))
    return splits


@pytest.mark.slow
@pytest.mark.parametrize("devices", [2, 3])
def test_the_planner_agrees_with_llama_cpp_on_real_rpc_servers(sizes, devices):
    splits = splits_to_try(sizes, devices)
    differences = []

    def assert_close(predicted_bytes, reported_mib, what):
        predicted_mib = predicted_bytes / 2**20
        assert predicted_mib == pytest.approx(reported_mib, rel=0.05, abs=0.006), what
        differences.append(abs(predicted_mib - reported_mib))

    with rpc_servers(devices) as servers:
        for split in splits:
            flags = f"--rpc {','.join(servers)} {split.flags} -n 0 -r 1 --no-warmup"
            run = bench(sample_gguf(), flags, with_rpc=True)
            places = assign(sizes.layers, split.shares, split.n_gpu_layers)
            names = tuple("CPU" if place == CPU else f"RPC{place}" for place in places)
            assert run.places == names, split
            ours = Plan(sizes, context=split.prompt_tokens, devices=[], places=places)
            for place, name in [(CPU, "CPU"), *enumerate(servers)]:
                assert_close(ours.weight_bytes(place), run.weights_mib[name], (split, name))
                assert_close(ours.cache_bytes(place), run.cache_mib[name], (split, name))
    print(f"{len(splits)} splits; worst difference {max(differences):.3f} MiB")
