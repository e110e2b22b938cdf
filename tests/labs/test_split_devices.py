"""Lab `split` in a job that holds GPUs, and split modes that fail. No GPU is needed."""

import os
import sys
from pathlib import Path

import psutil
import pytest
import torch

from labproof.errors import LabproofError
from labproof.labs.split import llama, modes
from labproof.labs.split.group import Group
from labproof.labs.split.llama import bench, gpus, require_room_on_the_cpu, sample_gguf
from labproof.labs.split.modes import bench_modes
from support.commands import conda_environment

SHORT = "-p 2 -n 1 -r 1 --no-warmup"
# These are in the forms that ggml-cuda.cu and llama-bench's --list-devices print.
TWO_CARDS = """\
ggml_cuda_init: found 2 CUDA devices (Total VRAM: 162308 MiB):
  Device 0: NVIDIA A100-SXM4-80GB, compute capability 8.0, VMM: yes, VRAM: 81154 MiB
  Device 1: NVIDIA A100-SXM4-80GB, compute capability 8.0, VMM: yes, VRAM: 81154 MiB
Available devices:
  CUDA0: NVIDIA A100-SXM4-80GB (81154 MiB, 80729 MiB free)
  CUDA1: NVIDIA A100-SXM4-80GB (81154 MiB, 80729 MiB free)
"""
ONE_CARD_TWICE = """\
Available devices:
  CUDA0: NVIDIA A100-SXM4-80GB (81154 MiB, 80729 MiB free)
  Vulkan0: NVIDIA A100-SXM4-80GB (81920 MiB, 81154 MiB free)
"""
OLD_DRIVER = """\
ggml_cuda_init: failed to initialize CUDA: CUDA driver version is insufficient for CUDA runtime version
Available devices:
  (none)
"""
NO_DRIVER = "llama-bench: error while loading shared libraries: libcuda.so.1\n"


@pytest.fixture
def in_a_job(monkeypatch):
    def holding(gpus):
        monkeypatch.setenv("LABPROOF_GPUS", str(gpus))
        monkeypatch.setenv("LABPROOF_SITE", "della:2xa100")

    return holding


@pytest.fixture
def torch_counts(monkeypatch):
    def counting(gpus, usable=True):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: usable and gpus > 0)

    return counting


@pytest.mark.parametrize("backend", ["auto", "cuda"])
def test_a_job_with_too_few_gpus_is_told_how_to_get_more(in_a_job, torch_counts, backend):
    in_a_job(1)
    torch_counts(1)
    with pytest.raises(LabproofError, match=r"holds 1 GPU.*--gpus 2.*della:2xa100.*backend cpu"):
        Group(backend, 2)


def test_a_job_whose_gpus_torch_cannot_use_stops(in_a_job, torch_counts):
    in_a_job(2)
    torch_counts(2, usable=False)
    with pytest.raises(LabproofError, match="asked for 2 GPUs"):
        Group("auto", 2)


@pytest.mark.parametrize(("backend", "devices"), [("auto", "2 GPUs"), (" CPU", "2 CPU processes")])
def test_a_job_uses_its_gpus_unless_it_is_told_not_to(in_a_job, torch_counts, backend, devices):
    in_a_job(2)
    torch_counts(2)
    assert str(Group(backend, 2)) == devices


def test_outside_a_job_an_unused_gpu_is_mentioned(torch_counts, capsys):
    torch_counts(1)
    assert str(Group("auto", 2)) == "2 CPU processes"
    assert "GPT-2 runs on the CPU" in capsys.readouterr().out


def test_gpus_that_are_counted_and_cannot_be_used_are_not_chosen(torch_counts):
    torch_counts(2, usable=False)
    assert str(Group("auto", 2)) == "2 CPU processes"


@pytest.fixture(scope="module")
def model():
    conda_environment("llama.cpp")
    return sample_gguf()


def test_the_real_cpu_build_stops_a_gpu_job(model, in_a_job, monkeypatch):
    monkeypatch.setattr(llama, "installed", lambda name: None)
    in_a_job(2)
    message = r"(?s)can use 0.*Available devices.*not installed.*prepare della:2xa100 split"
    with pytest.raises(LabproofError, match=message):
        gpus()


@pytest.fixture
def cuda_build_prints(monkeypatch, tmp_path):
    """Install a stand-in as the CUDA build, and one that lists nothing as the CPU build."""

    def printing(text, status=0):
        for name, code in {
            "llama.cpp-cuda": f"print({text!r}); raise SystemExit({status})",
            "llama.cpp": "print('Available devices:')",
        }.items():
            program = tmp_path / name / "bin/llama-bench"
            program.parent.mkdir(parents=True)
            program.write_text(f"#!{sys.executable}\n{code}\n")
            program.chmod(0o755)
        monkeypatch.setattr(llama, "installed", tmp_path.joinpath)
        monkeypatch.setattr(llama, "environment", tmp_path.joinpath)

    return printing


def test_a_gpu_job_takes_the_cuda_build(in_a_job, cuda_build_prints):
    in_a_job(2)
    cuda_build_prints(TWO_CARDS)
    assert gpus() == ["CUDA0", "CUDA1"]


def test_amds_gpus_need_no_cuda(in_a_job, cuda_build_prints, monkeypatch):
    in_a_job(2)
    monkeypatch.setattr(torch.version, "hip", "7.2")
    cuda_build_prints(TWO_CARDS.replace("CUDA", "Vulkan"))
    assert gpus() == ["Vulkan0", "Vulkan1"]


def test_a_cpu_node_never_starts_the_cuda_build(cuda_build_prints, torch_counts):
    torch_counts(0)
    cuda_build_prints(NO_DRIVER, status=127)
    assert gpus() == []


def test_a_card_that_vulkan_lists_too_is_one_card(cuda_build_prints, torch_counts):
    torch_counts(1)
    cuda_build_prints(ONE_CARD_TWICE)
    assert gpus() == ["CUDA0"]


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        (ONE_CARD_TWICE, 0, "can use 1"),
        (OLD_DRIVER, 0, "driver version is insufficient"),
        (NO_DRIVER, 127, "libcuda.so.1"),
    ],
    ids=["one card", "old driver", "no driver"],
)
def test_too_few_devices_stop_a_gpu_job(in_a_job, cuda_build_prints, text, status, words):
    in_a_job(2)
    cuda_build_prints(text, status)
    with pytest.raises(LabproofError, match=f"(?s){words}.*labproof prepare della:2xa100 split"):
        gpus()


def test_failed_modes_are_reported_in_llama_cpps_words_and_cost_no_other(model, capsys):
    flags = {
        "a crash": f"{SHORT} -t 0",
        "works": f"{SHORT} -dev none -ngl 0",
        "an error": f"{SHORT} -dev none -sm tensor -fa 0",
        "no such device": "-dev CUDA7",
    }
    benches = bench_modes(model, flags)
    assert list(benches) == ["works"]
    assert benches["works"].generation > 0
    _, crash, error, device = capsys.readouterr().out.split("The mode ")
    assert "killed by SIGABRT" in crash
    assert "GGML_ASSERT(cplan->n_threads > 0) failed" in crash
    assert "main: error: failed to" in error
    assert "error: invalid device: CUDA7" in device


def test_a_mode_that_hangs_is_stopped(model, monkeypatch):
    monkeypatch.setattr(modes, "_SECONDS_FOR_ANY_MODEL", 1)
    os.mkfifo("never-written.gguf")  # llama-bench waits for ever to open it
    with pytest.raises(LabproofError, match=r"(?s)not finished after 1 s.*No mode worked"):
        bench_modes("never-written.gguf", {"hangs": ""})
    assert "llama-bench" not in [child.name() for child in psutil.Process().children()]


def test_one_failed_bench_is_an_error(model):
    with pytest.raises(LabproofError, match="invalid device: CUDA7"):
        bench(model, "-dev CUDA7")


def test_a_gguf_that_is_too_large_for_the_job_is_refused(monkeypatch):
    with Path("large.gguf").open("wb") as file:
        file.truncate(3 * 10**9)  # which takes no room on the disk
    monkeypatch.setenv("LABPROOF_MEMORY_MB", "2048")
    with pytest.raises(LabproofError, match=r"needs 3\.0 GB.*job has 2\.1 GB.*`--memory \d+G`"):
        require_room_on_the_cpu("large.gguf")
