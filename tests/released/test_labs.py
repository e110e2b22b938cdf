"""The lab notebooks that students already have still run, and print proofs that are verified."""

from pathlib import Path

import nbformat
import pytest

from support.commands import conda_environment, labproof
from support.proofs import verdict_on
from support.released import RELEASED

ENVIRONMENTS = {"groqflow": "groqflow", "split": "llama.cpp"}
# Sizes that take each notebook through all of its cells quickly.
PARAMETERS = {
    "minilm": {"sentence_a": "A crane lifts steel.", "seq_len": 32},
    "della": {"corpus": "corpus.csv", "batch_size": 2},
    "tpu": {"steps": 3},
    "innet": {"steps": 3, "link_mbps": 200},
    "groqflow": {"seq_len": 16, "new_tokens": 2},
}
CORPUS = """source,reference
The dog sleeps.,Der Hund schläft.
The library opens at nine.,Die Bibliothek öffnet um neun.
It is raining today.,Heute regnet es.
"""


def run_released(lab, **parameters):
    options = []
    for name, value in {"student": "ab12", **parameters}.items():
        options += ["-p", name, value]
    result = labproof("run", RELEASED / "labs" / f"{lab}.ipynb", *options, "--out", "out")
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("lab", ["setup", "minilm", "della", "tpu", "split", "innet", "groqflow"])
def test_a_released_lab_is_verified(lab):
    if lab in ENVIRONMENTS:
        conda_environment(ENVIRONMENTS[lab])
    Path("corpus.csv").write_text(CORPUS, encoding="utf-8")
    verdict = verdict_on(run_released(lab, **PARAMETERS.get(lab, {})), lab, "ab12")
    assert verdict.outcome == "verified", verdict.reasons


def test_the_released_lab_connect_is_verified(cluster):
    verdict = verdict_on(run_released("connect"), "connect", "ab12")
    assert verdict.outcome == "verified", verdict.reasons


def test_the_released_start_page_shows_the_labs():
    result = labproof("run", RELEASED / "labs/start.ipynb", "--out", "out")
    assert result.exit_code == 0, result.stderr
    cells = nbformat.read("out/start.ipynb", as_version=4).cells
    assert "labs/minilm.ipynb" in str([cell.get("outputs") for cell in cells])
