"""Models that are too large for lab `della`'s job, its GPU or its grader.

A GPU's memory is a made-up figure here. The large models are only their settings, with no weights.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
import transformers

from labproof.errors import LabproofError
from labproof.labs.della import LAB, auto_class, find_language, prompting_for, proof_parts
from labproof.labs.della.placing import require_placed, require_room
from labproof.lesson import memory
from labproof.lesson.backends import PRECISIONS, Backend
from labproof.lesson.memory import host_memory, weights_of
from labproof.lesson.pretrained import load
from labproof.proof.identity import Identity
from support.proofs import stored, verdict_on

MIB = 2**20
SLICE_MIB = 9728
A100_MIB = 81154
MODELS = {
    "NLLB": {"model_type": "m2m_100", "vocab_size": 256206},
    "HY-MT": {
        "model_type": "hunyuan_v1_dense",
        "dtype": "bfloat16",
        "head_dim": 128,
        "hidden_size": 2048,
        "intermediate_size": 6144,
        "num_attention_heads": 16,
        "num_hidden_layers": 32,
        "num_key_value_heads": 4,
        "tie_word_embeddings": True,
        "vocab_size": 120818,
    },
    "MADLAD": {
        "model_type": "t5",
        "d_ff": 8192,
        "d_kv": 128,
        "d_model": 1024,
        "feed_forward_proj": "gated-gelu",
        "num_heads": 16,
        "num_layers": 32,
        "tie_word_embeddings": False,
        "vocab_size": 256000,
    },
}


@pytest.fixture
def a_fresh_process_on_a_large_machine(monkeypatch):
    used = SimpleNamespace(rss=600 * MIB, shared=200 * MIB)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: used)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=190_000 * MIB))


@pytest.fixture
def start(monkeypatch, a_fresh_process_on_a_large_machine):
    """Do what the lab does before it loads a model, in a job with this memory and these GPUs."""

    def run(name, precision, job_gib=10, gpus_mib=(), **settings):
        Path("config.json").write_text(json.dumps(MODELS[name] | settings))
        monkeypatch.setenv("LABPROOF_MEMORY_MB", str(1024 * job_gib))
        cards = [SimpleNamespace(total_memory=mib * MIB) for mib in gpus_mib]
        monkeypatch.setattr(torch.cuda, "device_count", cards.__len__)
        monkeypatch.setattr(torch.cuda, "get_device_properties", cards.__getitem__)
        kind = "cuda" if cards else "cpu"
        dtype = getattr(torch, PRECISIONS[precision])
        hardware = Backend(kind, precision, torch.device(kind), dtype)
        try:
            require_room(Path.cwd(), transformers.AutoConfig.from_pretrained(Path.cwd()), hardware)
        except LabproofError as error:
            return str(error)
        return "starts"

    return run


@pytest.mark.parametrize("gpus_mib", [(), (SLICE_MIB,)], ids=["cpu", "mig"])
@pytest.mark.parametrize(
    ("name", "precision"), [("NLLB", "fp32"), ("HY-MT", "fp32"), ("MADLAD", "bf16")]
)
def test_what_the_lab_says_fits_is_not_refused(start, name, precision, gpus_mib):
    assert start(name, precision, gpus_mib=gpus_mib) == "starts"


def test_madlad_in_fp32_is_refused_on_dellas_cpu_node_and_the_advice_is_taken(start):
    message = start("MADLAD", "fp32")
    assert "need 11.8 GB in fp32 (modelled)" in message  # the size on its model card
    assert "this job has 10.7 GB" in message
    assert "`--memory 16G`" in message
    assert "`-p precision bf16`" in message
    assert start("MADLAD", "fp32", job_gib=16) == "starts"


def test_madlad_in_fp32_is_refused_on_a_slice(start):
    message = start("MADLAD", "fp32", job_gib=32, gpus_mib=[SLICE_MIB])
    assert "the GPU has 10.2 GB" in message
    assert "`-p precision bf16`" in message
    assert "della:a100" in message
    assert "--memory" not in message


@pytest.mark.parametrize("where", [{"job_gib": 4}, {"gpus_mib": [4864]}], ids=["cpu", "gpu"])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_bf16_is_not_advised_where_it_would_not_help(start, where, precision):
    message = start("MADLAD", precision, **where)
    assert "does not fit" in message
    assert "-p precision" not in message


@pytest.mark.parametrize("gpus_mib", [[A100_MIB], [SLICE_MIB, SLICE_MIB]], ids=["one", "two"])
def test_a_gpu_run_is_limited_by_all_its_gpus_and_not_by_the_host(start, gpus_mib):
    assert start("MADLAD", "fp32", job_gib=4, gpus_mib=gpus_mib) == "starts"


def test_a_quantised_model_is_not_refused_for_its_number_of_parameters(start):
    assert start("HY-MT", "fp32", job_gib=4, quantization_config={"bits": 4}) == "starts"


@pytest.mark.parametrize("tied", [True, False])
def test_the_count_is_that_of_the_loaded_model(tied):
    config = transformers.T5Config(vocab_size=50, d_model=8, num_layers=1, d_ff=8, d_kv=4)
    model = transformers.T5ForConditionalGeneration(config)
    if not tied:
        model.lm_head.weight = torch.nn.Parameter(torch.rand(50, 8))
    model.save_pretrained("t5")
    file = Path("t5/config.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"tie_word_embeddings": tied}))
    loaded = transformers.AutoModelForSeq2SeqLM.from_pretrained("t5")
    assert (loaded.lm_head.weight is loaded.shared.weight) == tied
    assert weights_of(Path("t5"), auto_class(config), 4).parameters == loaded.num_parameters()


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": 2**31}),
        ("0::/hub/ada", {"hub/memory.max": 2**31, "hub/ada/memory.max": "max"}),
        ("2:cpu:/\n1:memory:/docker/1f", {"memory/memory.limit_in_bytes": 2**31}),
    ],
    ids=["a container", "a group above", "version 1"],
)
def test_a_containers_limit_counts(monkeypatch, a_fresh_process_on_a_large_machine, own, files):
    for name, text in {"own": own, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", Path("own"))
    monkeypatch.setattr(memory, "_ALL_GROUPS", Path.cwd())
    assert host_memory().limit == 2**31


def test_a_model_on_the_cpu_is_no_gpu_run():
    model = load(LAB.model, "AutoModelForSeq2SeqLM")
    require_placed(model, "cpu")
    with pytest.raises(LabproofError, match="for cuda, but weights were left on cpu"):
        require_placed(model, "cuda")


def test_a_model_may_be_spread_over_gpus_and_over_nothing_else():
    model = SimpleNamespace(hf_device_map={"a": 0, "b": 1}, device=torch.device("cuda"))
    require_placed(model, "cuda")
    model.hf_device_map["c"] = "cpu"
    with pytest.raises(LabproofError, match="left on cpu"):
        require_placed(model, "cuda")


def test_a_model_that_auto_has_partly_left_on_disk_makes_no_proof():
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        LAB.model.fetch(), device_map="auto", max_memory={"cpu": "160MB"}, offload_folder="left"
    )
    languages = (find_language("en"), find_language("de"))
    prompting = prompting_for(model.config, load(LAB.model, "AutoTokenizer"), *languages)
    with pytest.raises(LabproofError, match="left on disk"):
        proof_parts(model, prompting, Identity("ada"), "A cat.", *languages)


def test_a_grader_with_too_little_memory_says_so_and_rejects_nothing(monkeypatch):
    load.cache_clear()
    monkeypatch.setenv("LABPROOF_MEMORY_MB", "200")
    verdict = verdict_on(stored("della"), "della")
    assert verdict.outcome == "review"
    assert "too little memory" in verdict.summary
    assert "0.2 GB for the weights of google-t5/t5-small in fp32 (modelled)" in verdict.expected

    monkeypatch.delenv("LABPROOF_MEMORY_MB")
    assert verdict_on(stored("della"), "della").outcome == "verified"
    monkeypatch.setenv("LABPROOF_MEMORY_MB", "200")
    assert verdict_on(stored("della"), "della").outcome == "verified", "it is loaded already"
