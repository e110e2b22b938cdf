"""The lab notebooks that students already have still run, and print proofs that are verified."""

import nbformat
import pytest

from support.commands import conda_environment, labproof
from support.proofs import verdict_on
from support.released import RELEASED

ENVIRONMENTS = {"groqflow": "groqflow", "split": "llama.cpp"}
PARAMETERS = {"minilm": ["-p", "sentence_a", "A crane lifts steel."]}


def run_released(lab, *options):
    notebook = RELEASED / "labs" / f"{lab}.ipynb"
    result = labproof("run", notebook, "-p", "student", "ab12", *options, "--out", "out")
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("lab", ["setup", "minilm", "della", "tpu", "split", "innet", "groqflow"])
def test_a_released_lab_is_verified(lab):
    if lab in ENVIRONMENTS:
        conda_environment(ENVIRONMENTS[lab])
    verdict = verdict_on(run_released(lab, *PARAMETERS.get(lab, [])), lab, "ab12")
    assert verdict.outcome == "verified", verdict.reasons


def test_the_released_lab_connect_is_verified(cluster):
    verdict = verdict_on(run_released("connect"), "connect", "ab12")
    assert verdict.outcome == "verified", verdict.reasons


def test_the_released_start_page_shows_the_labs():
    result = labproof("run", RELEASED / "labs/start.ipynb", "--out", "out")
    assert result.exit_code == 0, result.stderr
    cells = nbformat.read("out/start.ipynb", as_version=4).cells
    assert "labs/minilm.ipynb" in str([cell.get("outputs") for cell in cells])
