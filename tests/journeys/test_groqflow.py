"""Lab `groqflow`, and the Groq backend of lab `minilm`, on the real groqflow package."""

import json
import re

import pytest

from labproof.errors import LabproofError
from labproof.labs.groqflow.session import GroqFlow
from support.commands import conda_environment, figures_after, labproof, run_lab
from support.groq_sdk import stand_in_sdk
from support.proofs import assert_forgeries_are_rejected, parsed, stored, verdict_on


@pytest.fixture(scope="module", autouse=True)
def with_groqflow():
    conda_environment("groqflow")


@pytest.fixture(autouse=True)
def with_an_empty_build_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("GROQFLOW_CACHE_DIR", str(tmp_path / "builds"))


@pytest.fixture(scope="module")
def gpt2_run(tmp_path_factory):
    """One run of the lab with GPT-2 and no chip."""
    folder = tmp_path_factory.mktemp("gpt2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GROQFLOW_CACHE_DIR", str(folder / "builds"))
        patch.chdir(folder)
        return run_lab("groqflow", seq_len=16, new_tokens=5)


@pytest.fixture
def gpt2_proof(gpt2_run):
    proof, _ = gpt2_run
    return proof


@pytest.fixture
def gpt2_output(gpt2_run):
    _, output = gpt2_run
    return output


def test_the_proof_is_verified_and_its_forgeries_are_not(gpt2_proof):
    assert_forgeries_are_rejected(
        gpt2_proof, "groqflow", {"text": "Another text"}, {"seq_len": "9999"}
    )


def test_a_stored_proof_is_verified_but_not_for_another_model():
    assert_forgeries_are_rejected(stored("groqflow"), "groqflow", {"model": "someone/else"})


def test_the_lab_and_its_proof_say_that_no_chip_was_used(gpt2_proof, gpt2_output):
    assert gpt2_output.startswith("No chip is used: lspci")
    assert parsed(gpt2_proof).backend == "onnx fp16, no chip"


@pytest.mark.parametrize("stage", ["export_pytorch", "optimize_onnx", "fp16_conversion"])
def test_each_stage_that_needs_no_sdk_runs(gpt2_output, stage):
    assert stage in gpt2_output


def test_fp16_changes_the_outputs_a_little(gpt2_output):
    assert 0 < figures_after("Largest error", gpt2_output)[0] < 0.5


def test_the_built_model_continues_the_text(gpt2_output):
    assert "in advance can be used to build" in gpt2_output


@pytest.mark.parametrize(
    ("call", "result"),
    [
        ("first call", "built"),
        ("other values", "found"),
        ("another shape", "rebuilt:"),
        ("all weights twice", "rebuilt:"),
        ("one weight", "found"),
    ],
)
def test_the_build_cache_does_what_the_lab_teaches(gpt2_output, call, result):
    assert re.findall(rf"(?m)^{call}: +(\S+)", gpt2_output) == [result]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "words"),
    [("MiniLMv2", "Similarity"), ("bert", "Similarity"), ("ResNet-50", "uniform")],
)
def test_the_other_models(model, words):
    proof, output = run_lab("groqflow", model=model)
    assert_forgeries_are_rejected(proof, "groqflow", {"text": "Another text"})
    assert words in output
    print(verdict_on(proof, "groqflow").found)  # the distance, for course/benchmarks.md


def test_no_card_is_an_error_and_never_a_fallback():
    with pytest.raises(LabproofError, match="no usable card here: lspci"):
        GroqFlow("groq")


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """A session on a machine that seems to have a card, but has no SDK."""
    with pytest.MonkeyPatch.context() as patch:
        stand_in_sdk(tmp_path_factory.mktemp("card") / "sdk", patch)
        patch.delenv("GROQFLOW_SKIP_SDK_CHECK")
        return GroqFlow("auto")


def test_a_card_without_its_sdk_is_not_used(session):
    assert not session.on_chip
    assert "Your OS must be" in session.problem or "groq-devtools" in session.problem


def test_a_session_outlives_a_cell_that_fails(session):
    with pytest.raises(LabproofError, match="ZeroDivisionError"):
        session.run("1 / 0")
    assert session.run("b = a + 1", given={"a": 1}, wanted=["b"]) == {"b": 2}


@pytest.mark.parametrize(
    ("lab", "parameters"),
    [
        ("minilm", {"sentence_a": "My own words.", "seq_len": 16}),
        pytest.param("groqflow", {"model": "minilm"}, marks=pytest.mark.slow),
    ],
)
def test_groqflows_own_path_for_the_card_with_stand_ins_for_the_sdk(
    lab, parameters, monkeypatch, tmp_path
):
    stand_in_sdk(tmp_path / "sdk", monkeypatch)
    proof, _ = run_lab(lab, backend="groq", **parameters)
    assert verdict_on(proof, lab).outcome == "verified"
    assert parsed(proof).backend == "groq fp16"
    assert parsed(proof).measured["median_ms"] == "12345", "the stand-in's latency"

    (build,) = (tmp_path / "builds").glob("minilm*")
    for stage in ("export_pytorch", "fp16_conversion", "assemble"):
        assert (build / f"log_{stage}.txt").exists()
    assert json.loads(labproof("inspect", build, "--json").stdout)["kind"] == "groqflow"
