"""The labs that need no Unix run without it, and a grader on Linux verifies their proofs."""

from pathlib import Path

import pytest

from labproof.labs.split import read_sizes
from labproof.labs.split.gguf_file import sample_sizes
from labproof.labs.split.llama import sample_gguf
from support.commands import conda_environment, labproof, printed, shell
from support.systems import without_unix_env


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("lab", "options", "says"),
    [
        ("setup", [], "llama.cpp: needs Linux or macOS\n     -> On Windows, use WSL"),
        ("minilm", ["-p", "sentence_b", "Кошка спит"], "Кошка спит"),  # not in cp1252
        slow("della", [], "peak memory"),
        slow("tpu", [], "a slice needs Linux or macOS. On Windows, use WSL"),
        slow("split", [], "its installer needs Linux or macOS. On Windows, use WSL"),
        slow("innet", [], "(measured)"),
    ],
    ids=["setup", "minilm", "della", "tpu", "split", "innet"],
)
def test_a_lab_runs_and_its_proof_is_verified(lab, options, says):
    command = ["labproof", "run", lab, "-p", "student", "zoë", *options, "--out", "out"]
    result = shell(*command, env=without_unix_env())
    assert result.stdout == Path("out/proof.txt").read_text("utf-8")
    assert says in printed(f"out/{lab}.ipynb")
    verdict = labproof("check", "out/proof.txt", "--assignment", lab, "--student", "zoë")
    assert verdict.stdout.startswith("verified"), verdict.stdout


@pytest.mark.slow
def test_the_sizes_that_stand_in_for_the_gguf_file_are_its_own():
    conda_environment("llama.cpp")
    measured = read_sizes(sample_gguf())
    assert sample_sizes() == measured
    assert sample_sizes().shape == measured.shape
