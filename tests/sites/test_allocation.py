"""A job gets the GPUs or cards that it asked for, or stops at once and says why."""

import re
import subprocess
from pathlib import Path

import pytest
import torch

from labproof import kit
from labproof.autograde.grading.array.task import idle_gpu_warning
from labproof.errors import LabproofError
from labproof.lesson import choose_backend
from labproof.sites.jobs import lab_job
from labproof.sites.jobs.record import find_job
from labproof.system import allocation
from support import gpus
from support.commands import labproof, printed, python_path_with, wait_until
from support.sites import PROVE, notebook, submit

without_a_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="needs to have no GPU")


@pytest.fixture
def node(monkeypatch):
    """Return a function that makes this a job with two GPUs, on a node with such a PyTorch."""

    def with_torch(**behaviour):
        Path("stand-in").mkdir()
        Path("stand-in/torch.py").write_text(gpus.torch_source(**behaviour))
        monkeypatch.setenv("PYTHONPATH", python_path_with(Path("stand-in").absolute()))
        monkeypatch.setenv("LABPROOF_GPUS", "2")
        monkeypatch.setenv("LABPROOF_SITE", "della:2xa100")

    return with_torch


PREPARE = "`labproof prepare della:2xa100`"
DOCTOR = "`labproof doctor --site della:2xa100 --job`"


@pytest.mark.parametrize(
    ("behaviour", "cause", "next_step"),
    [
        ({"version": "2.13.0+cpu", "cuda": None}, "2.13.0+cpu is built for the CPU", PREPARE),
        ({"at_start": gpus.OLD_DRIVER}, 'too old (found version 12090)"', PREPARE),
        ({"gpus": 2, "at_work": gpus.OLD_GPU}, "no kernel image", PREPARE),
        ({"at_start": gpus.NO_DRIVER}, "Found no NVIDIA driver", DOCTOR),
        ({"gpus": 1}, "2.13.0+cu130 sees 1", DOCTOR),
    ],
    ids=["cpu build", "old driver", "old gpu", "no driver", "too few"],
)
def test_a_run_stops_before_its_first_cell(node, behaviour, cause, next_step):
    node(**behaviour)
    result = labproof("run", notebook("mine", "open('began', 'w')"))
    assert result.exit_code == 1
    for words in ("The job asked for 2 GPUs", cause, next_step):
        assert words in result.stderr
    assert not Path("began").exists()
    assert "What ran is in" not in result.stderr


def test_a_run_that_has_its_gpus_goes_on(node):
    node(gpus=2)
    assert labproof("run", notebook("mine", "print('ran')")).exit_code == 0
    assert printed("labproof-out/mine.ipynb") == "ran\n"


def test_a_run_that_is_told_to_use_the_cpu_needs_no_gpu(node):
    node(at_start=gpus.OLD_DRIVER)
    lab = notebook("mine", parameters="backend = 'auto'")
    assert labproof("run", lab, "-p", "backend", "CPU").exit_code == 0


@without_a_gpu
def test_a_real_job_with_a_gpu_that_pytorch_cannot_see_gives_no_proof(cluster):
    site = cluster.variant("real.toml")
    result = labproof("run", "setup", "--site", f"{site}:a100")
    assert result.exit_code == 1
    assert "failed (The job asked for a GPU, but on" in result.stderr
    assert f"{site}:a100" in result.stderr
    assert not Path("labproof-out/proof.txt").exists()


def test_the_practice_clusters_gpus_are_said_to_be_made_up(cluster):
    lab = notebook("mine", PROVE)
    result = labproof("run", lab, "-p", "x", "cpu fp32", "--site", "practice:a100", "--gpus", "2")
    assert result.exit_code == 0
    assert "computed on 'cpu fp32'. The practice cluster's GPUs are only" in result.stderr
    assert "gpu:2" in cluster.slurm("scontrol", "show", "job", find_job(None).id).stdout


def test_a_proof_from_the_cpu_is_warned_of_where_the_site_does_not_check(cluster, monkeypatch):
    site = f"{cluster.variant('real.toml')}:a100"
    command = [notebook("mine", PROVE), "--sweep", "x", "cpu fp32,cuda fp32"]
    with monkeypatch.context() as older_labproof:
        older_labproof.setattr(lab_job, "allocation_of", lambda site: "")
        submit(site, *command)
    result = labproof("run", *command, "--site", site)
    assert "had already been sent" in result.stderr
    assert re.findall("held a GPU, but the lab computed on '(.*?)'", result.stderr) == ["cpu fp32"]


@without_a_gpu
def test_auto_never_takes_the_cpu_in_a_job_that_holds_a_gpu(node):
    node(at_start=gpus.OLD_DRIVER)
    with pytest.raises(LabproofError, match="too old"):
        choose_backend("auto")
    assert choose_backend("cpu").name == "cpu"


def test_auto_takes_no_gpu_that_the_lab_does_not_offer(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_backend("auto", offered=("auto", "cpu")).name == "cpu"


def test_auto_means_the_card_in_a_job_for_a_groq_node(monkeypatch):
    monkeypatch.setenv("LABPROOF_GROQ", "1")
    assert choose_backend("auto", offered=("auto", "cpu", "groq")).name == "groq"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 0),
        ({"SLURM_GPUS_ON_NODE": "2"}, 2),
        ({"SLURM_GPUS_ON_NODE": "2", "SLURM_CLUSTER_NAME": "practice"}, 0),
        ({"SLURM_GPUS_ON_NODE": "4", "LABPROOF_GPUS": "0"}, 0),
    ],
)
def test_a_script_written_by_hand_is_known_by_slurms_variables(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert allocation.gpus_asked() == expected


def test_slurm_tells_a_job_its_gpus_and_memory(cluster):
    cluster.slurm("sbatch", "--gres=gpu:2", "--mem-per-cpu=1G", "-c2", "--wrap=env >a; mv a said")
    wait_until(Path("said").exists)
    variables = dict(re.findall(r"(?m)^(SLURM_\w+)=(.*)$", Path("said").read_text()))
    with pytest.MonkeyPatch.context() as in_the_job:
        for name, value in (variables | {"SLURM_CLUSTER_NAME": "another"}).items():
            in_the_job.setenv(name, value)
        assert (allocation.gpus_asked(), allocation.memory_limit()) == (2, 2 * 2**30)


def test_a_grading_task_warns_of_a_gpu_that_stays_idle(node):
    assert idle_gpu_warning(course_uses_a_gpu=False) == ""
    node(at_start=gpus.OLD_DRIVER)
    assert "Set c.LabProof.gpu" in idle_gpu_warning(course_uses_a_gpu=False)
    assert "too old" in idle_gpu_warning(course_uses_a_gpu=True)


def script(site, *options):
    result = labproof("run", "setup", "--site", site, "--dry-run", *options)
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("site", "options", "words"),
    [
        ("della:2xa100", [], ["--gres=gpu:2\n", "LABPROOF_GPUS=2 "]),
        ("della:a100", ["--gpus", "3"], ["--gres=gpu:3\n", "LABPROOF_GPUS=3 "]),
        ("pbs", ["--gpus", "2"], [":ngpus=2\n", "LABPROOF_GPUS=2 ", "LABPROOF_MEMORY_MB=8192"]),
        ("della:mig", ["--gpus", "2"], ["always comes with gpus = 1"]),
        ("slurm", ["--gpus", "-1"], ["Error", "gpus"]),
    ],
)
def test_asking_for_gpus(site, options, words):
    text = script(site, *options)
    assert [each for each in words if each not in text] == []


def test_no_gpus_can_be_asked_for_too():
    assert "gpu:" not in script("slurm:gpu", "--gpus", "0").replace("slurm:gpu", "")
    assert "is for a job" in labproof("run", "setup", "--gpus", "0").stderr


@pytest.mark.parametrize("line", ["groq = true", "devices = { groq_accelerator = 1 }"])
def test_both_ways_to_name_a_groq_node(line):
    Path("ours.toml").write_text(f'format = 1\nscheduler = "pbs"\n[nodes.groq]\n{line}\n')
    assert "export LABPROOF_GROQ=1" in script("ours.toml")


def test_a_job_sent_from_a_gpu_job_inherits_neither_its_gpus_nor_its_memory(cluster, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", str(cluster.folder / "slurm.conf"))
    monkeypatch.setenv("LABPROOF_GPUS", "1")
    profile = (kit.SITES / "slurm.toml").read_text().replace('"~"', f'"{Path.cwd()}"')
    Path("here.toml").write_text(f"poll_seconds = 1\n{profile}")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "64000")
    lab = notebook("mine", "from labproof.system.allocation import *\nprint(memory_limit() >> 30)")
    assert labproof("run", lab, "--site", "here.toml").exit_code == 0
    assert printed("labproof-out/mine.ipynb") == "8\n"


def test_sbatch_in_a_shell_on_a_gpu_node_passes_on_no_gpus(cluster):
    by_hand = f"sbatch -p cpu --gres=none --mem=1G -D {Path.cwd()} --wrap='env >a; mv a said'\n"
    command = ["labproof", "connect", f"{cluster.variant('real.toml')}:a100", "--node"]
    subprocess.run(command, input=by_hand, text=True, capture_output=True, check=True, timeout=120)
    wait_until(Path("said").exists)
    assert (
        re.findall(r"(?m)^(?:LABPROOF_GPUS|SLURM_GPUS_ON_NODE)=.*", Path("said").read_text()) == []
    )
