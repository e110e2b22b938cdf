"""`labproof doctor --site SITE --job`, on real Slurm and on the PBS stand-in."""

import re
import subprocess
from pathlib import Path

import pytest

from labproof.sites.jobs.record import find_job
from support import gpus
from support.commands import labproof, python_path_with, wait_until


def sections(report):
    """Return the report's part for each kind of node."""
    _, *parts = report.split("\n\n")
    return {re.match(r"\w+:?(\w*) ", part)[1]: part for part in parts}


@pytest.fixture(scope="module")
def report(cluster, tmp_path_factory):
    """For a site whose MIG nodes have an old driver, whose A100s work, and whose cache is empty."""
    folder = tmp_path_factory.mktemp("site")
    nodes = {
        "mig1": ("575.51.03", {"at_start": gpus.OLD_DRIVER}),
        "gpu1": ("580.65.06", {"gpus": 1}),
        "cpu1": (None, {"at_start": gpus.NO_DRIVER}),
    }
    for node, (driver, behaviour) in nodes.items():
        (folder / node).mkdir()
        (folder / node / "torch.py").write_text(gpus.torch_source(**behaviour))
        if driver:
            gpus.nvidia_smi(folder / node, driver, "8.0")
    on_a_node = f"{folder}/$SLURMD_NODENAME"
    setup = [f"export PATH={on_a_node}:$PATH PYTHONPATH={python_path_with(on_a_node)}"]
    site = cluster.variant(folder / "real.toml", setup=setup)
    with Path(site).open("a") as profile:
        profile.write('\n[nodes.h100]\ngpus = 1\nconstraint = "absent"\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", str(folder / "empty"))
        return labproof("doctor", "--site", site, "--job")


def test_each_kind_of_node_gets_one_job(report):
    assert sorted(sections(report.stdout)) == ["a100", "cpu", "h100", "mig"]
    assert report.exit_code == 1


def test_it_names_the_versions_that_a_bug_report_needs(report):
    assert re.match(r"labproof \S+ \(\w{16}\), Python 3\.", report.stdout)
    assert re.search(r"Slurm: answers \(slurm\S* \d\d\.\d\d", report.stdout)


def test_a_node_that_works(report):
    a100 = sections(report.stdout)["a100"]
    assert "FAIL" not in a100
    for words in (
        "--constraint=gpu80",
        "ok   shared disk",
        "ok   Python: 3.",
        "ok   driver: NVIDIA 580.65.06, for builds with CUDA 13 or 12",
        "ok   devices: GPU 0: Stand-in",
        "ok   PyTorch: 2.13.0+cu130, on GPU 0",
        "note llama.cpp: its CUDA build is not installed",
        "note model cache: ",
        "holds 0 of",
    ):
        assert words in a100


def test_a_node_whose_driver_is_too_old(report):
    mig = sections(report.stdout)["mig"]
    assert re.search(r"FAIL PyTorch: .*too old.*\n.*labproof prepare \S*real.toml:mig`", mig)


def test_a_node_without_a_gpu_is_no_fault(report):
    assert "FAIL" not in sections(report.stdout)["cpu"]


def test_a_kind_that_the_scheduler_refuses(report):
    assert "FAIL job: refused: sbatch: error" in sections(report.stdout)["h100"]


def test_a_site_that_is_not_prepared_still_tells_of_its_nodes(cluster):
    site = cluster.variant("real.toml", environment=f"{Path.cwd()}/none")
    cpu = sections(labproof("doctor", "--site", f"{site}:cpu", "--job").stdout)
    assert list(cpu) == ["cpu"]
    assert "ok   shared disk" in cpu["cpu"]
    assert re.search("FAIL environment: .*labproof: No such file", cpu["cpu"])


def test_a_setup_line_that_fails_only_on_the_nodes(cluster):
    setup = ['[ -z "$SLURM_JOB_ID" ] || no-such-module']
    site = cluster.variant("real.toml", environment=f"{Path.cwd()}/none", setup=setup)
    result = labproof("doctor", "--site", f"{site}:cpu", "--job")
    assert re.search("FAIL job: .*no-such-module: command not found", result.stdout)


def test_a_node_that_cannot_write_in_the_jobs_folder(cluster):
    site = cluster.variant("real.toml", environment=f"{Path.cwd()}/none")
    with Path(site).open("a") as profile:
        profile.write('\n[nodes.apart]\noptions = ["--chdir=/proc"]\n')
    result = labproof("doctor", "--site", f"{site}:apart", "--job")
    assert "FAIL shared disk: no file came from job" in result.stdout


def test_it_tells_why_a_job_waits_and_cancels_it_on_leaving(cluster):
    site = cluster.variant("real.toml", environment=f"{Path.cwd()}/none")
    cluster.slurm("scontrol", "update", "PartitionName=mig", "State=DOWN")
    command = ["labproof", "doctor", "--site", f"{site}:mig", "--job"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as doctor:
        first_lines = [doctor.stderr.readline(), doctor.stderr.readline()]
        doctor.terminate()
        doctor.communicate()
    assert first_lines[0].startswith("Waiting for doctor-mig-")
    assert ": queued (" in first_lines[1]
    assert doctor.returncode == 130
    name = find_job(None).name
    wait_until(lambda: "CA" in cluster.slurm("squeue", "-t", "all", "-o%t", "-n", name).stdout)
    cluster.slurm("scontrol", "update", "PartitionName=mig", "State=UP")


def test_a_groq_node_without_cards_under_pbs(pbs):
    profile = f'environment = "same"\n{Path(pbs.site).read_text()}[nodes.groq]\ngroq = true\n'
    Path("rack.toml").write_text(profile)
    result = labproof("doctor", "--site", "rack.toml", "--job")
    assert "FAIL Groq cards: none on the PCI bus" in sections(result.stdout)["groq"]


def test_no_job_is_sent_to_a_site_that_cannot_take_one(cluster):
    site = cluster.variant("bad.toml", setup=["no-such-module"], scratch=f"{Path.cwd()}/$TYPO/x")
    result = labproof("doctor", "--site", site, "--job")
    assert "$TYPO/x has a variable that is not set" in result.stdout
    assert "no-such-module: command not found" in result.stdout
    assert result.stdout.endswith("No job was sent. Mend what fails above first.\n")


@pytest.mark.parametrize("command", [["run", "setup", "--site"], ["prepare", "--cuda", "none"]])
def test_a_variable_in_scratch_that_is_not_set_makes_no_folder(cluster, command):
    site = cluster.variant("typo.toml", scratch=f"{Path.cwd()}/$TYPO/x")
    assert labproof(*command, site).exit_code == 2
    assert not Path("x").exists()


def test_this_machine_takes_no_job():
    assert "--job needs a cluster" in labproof("doctor", "--job").stderr
