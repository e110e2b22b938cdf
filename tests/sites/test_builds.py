"""`labproof prepare` chooses builds for the compute node, and only a Python that will do."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest

from labproof import kit
from labproof.errors import LabproofError
from labproof.sites import builds
from labproof.sites.jobs.record import all_jobs
from labproof.sites.profiles.site import find_site
from labproof.sites.remote import Remote
from labproof.system import packages
from support import gpus
from support.commands import labproof, shell


def tools(command, programs=None, status=0, **variables):
    """Run bash after env/tools.sh, with a folder of stand-ins first on the PATH."""
    if programs:
        variables["PATH"] = f"{programs}:{os.environ['PATH']}"
    script = f'set -euo pipefail; source "{kit.ENV}/tools.sh"; pins="{kit.ENV}/kit.txt"; {command}'
    return shell("bash", "-c", script, env=variables, status=status)


@pytest.mark.parametrize(
    ("driver", "capabilities", "expected"),
    [
        ("580.65.06", ["8.0", "8.0"], ["13", "12"]),
        ("575.51.03", ["8.0"], ["12"]),
        ("595.45", ["7.0"], ["12"]),
        ("595.45", ["12.0"], ["13"]),
        ("595.45", ["7.0", "9.0"], ["12"]),
        ("575.51.03", ["10.0"], []),
        ("520.61.05", ["8.0"], []),
        ("580.65.06", ["[N/A]"], []),
        ("580.65.06", [], []),
    ],
)
def test_the_builds_for_a_driver_and_its_gpus(driver, capabilities, expected):
    programs = gpus.nvidia_smi("bin", driver, *capabilities)
    assert tools("cuda_builds", programs).stdout.split() == expected


def test_an_nvidia_smi_without_its_driver_suits_no_build():
    programs = gpus.program_in("bin", "nvidia-smi", "echo NVIDIA-SMI has failed; exit 9")
    assert tools("cuda_builds", programs).stdout == ""


def test_the_table_of_builds_is_for_the_pinned_pytorch():
    major_and_minor, _, _ = tools("pinned_torch").stdout.rpartition(".")
    assert f"builds of PyTorch {major_and_minor} are" in (kit.ENV / "tools.sh").read_text()


def test_pip_swaps_a_build_that_does_not_fit_and_keeps_one_that_does():
    pinned = tools("pinned_torch").stdout.strip()
    Path("wheels").mkdir()
    for version, cuda in [(f"{pinned}+cpu", None), (pinned, "13.0"), (f"{pinned}+cu126", "12.6")]:
        gpus.torch_wheel("wheels", version, cuda)
    shell(sys.executable, "-m", "venv", "--without-pip", "env")
    (packages_folder,) = Path("env").glob("lib/*/site-packages")
    Path("borrowed").mkdir()
    Path("borrowed/pip").symlink_to(Path(sysconfig.get_path("purelib"), "pip"))
    (packages_folder / "borrowed.pth").write_text(str(Path("borrowed").absolute()))
    only_these = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "wheels"}

    def after(command):
        tools(f"venv=env; {command}", **only_these)
        (installed,) = packages_folder.glob("torch-*.dist-info")
        return installed.stem.removeprefix(f"torch-{pinned}")

    assert after("install_cpu_torch") == "+cpu"
    assert after("install_cuda_torch 13 12") == ""
    assert after("install_cuda_torch 12") == "+cu126"
    assert after("install_cuda_torch 13 12") == "+cu126"
    assert after("install_cpu_torch") == "+cu126"

    Path("wheels", f"torch-{pinned}-py3-none-any.whl").unlink()
    failed = tools("venv=env; install_cuda_torch 13", status=1, **only_these)
    assert "CUDA 13 could not be installed" in failed.stderr
    assert after("true") == "+cu126"


def test_llama_cpps_cuda_build_is_asked_for_where_there_is_no_driver():
    # It fails, so that what it prints must also reach the user.
    programs = gpus.program_in("bin", "micromamba", 'echo "$CONDA_OVERRIDE_CUDA" "$@"; exit 1')
    asked = tools(f'"{kit.ENV}/llama.cpp-cuda.sh" prefix', programs, status=1).stderr.split()
    assert asked[0] == "12.9"
    assert 'build="cuda129*"' in asked[-1]


def site_with_a_driver(cluster, driver, *capabilities):
    """Return a profile whose jobs find such GPUs, though its login node has none."""
    programs = gpus.nvidia_smi("bin", driver, *capabilities)
    setup = [f'[ -z "$SLURM_JOB_GPUS" ] || PATH={programs}:$PATH']
    return cluster.variant("real.toml", environment=f"{Path.cwd()}/none yet", setup=setup)


@pytest.fixture
def scripts(monkeypatch):
    """The scripts that `prepare` would run on the login node."""
    kept = []
    monkeypatch.setattr(Remote, "watch", lambda self, script: kept.append(script) or 0)
    return kept


def test_a_gpu_node_is_asked_before_anything_is_installed(cluster, scripts):
    result = labproof("prepare", site_with_a_driver(cluster, "575.51.03", "8.0"), "split")
    assert "has driver 575.51.03, for builds with CUDA 12." in result.stdout
    (script,) = scripts
    assert "\ninstall_cuda_torch 12 ||" in script
    assert "labproof install llama.cpp\nlabproof install llama.cpp-cuda\n" in script
    Path("prepare.sh").write_text(script)
    shell("bash", "-n", "prepare.sh")


def test_a_driver_that_no_build_suits_is_warned_of(cluster, scripts):
    result = labproof("prepare", site_with_a_driver(cluster, "520.61.05", "8.0"), "split")
    assert "only jobs without a GPU will work" in result.stdout
    assert "|| install_cpu_torch" in scripts[0]
    assert "install llama.cpp-cuda" not in scripts[0]


def test_an_answer_that_is_slow_to_come_is_used_the_next_time(cluster, monkeypatch):
    site = find_site(site_with_a_driver(cluster, "580.65.06", "8.0"))
    said = []
    jobs_before = len(all_jobs())
    cluster.slurm("scontrol", "update", "PartitionName=mig", "State=DOWN")
    with monkeypatch.context() as impatient:
        impatient.setattr(builds, "MAX_WAIT_SECONDS", 0)
        assert builds.cuda_builds_for(site, said.append) is None
    assert "Run this again later" in " ".join(said)
    cluster.slurm("scontrol", "update", "PartitionName=mig", "State=UP")
    assert builds.cuda_builds_for(site, said.append) == ("13", "12")
    assert len(all_jobs()) == jobs_before + 1


def test_a_cluster_that_refuses_the_job_is_prepared_all_the_same(cluster, scripts):
    site = cluster.variant("real.toml")
    Path(site).write_text(Path(site).read_text().replace("gpu80", "absent"))
    result = labproof("prepare", f"{site}:a100")
    assert result.exit_code == 0
    assert "kind a100 was not accepted: sbatch: error" in result.stdout
    assert "install_cuda_torch" not in scripts[0]


@pytest.mark.parametrize(
    ("given", "expected"), [("12", ("12",)), (" 13.0", ("13",)), (12.9, ("12",)), ("None", ())]
)
def test_a_profile_can_give_the_version(given, expected):
    profile = (
        f'scheduler = "slurm"\nhops = ["login.invalid"]\ncuda = {given!r}\n[nodes.g]\ngpus = 1'
    )
    Path("ours.toml").write_text(profile)
    assert builds.cuda_builds_for(find_site("ours.toml"), tell=print) == expected


def test_a_profile_without_gpus_is_told_how_to_get_a_cuda_build():
    Path("ours.toml").write_text('scheduler = "slurm"\nhops = ["login.invalid"]')
    said = []
    assert builds.cuda_builds_for(find_site("ours.toml"), said.append) == ()
    assert "--cuda 12 or 13" in said[0]


def test_the_practice_cluster_is_not_asked():
    assert builds.cuda_builds_for(find_site("practice"), tell=pytest.fail) == ()


def test_the_environment_that_is_running_gets_the_build_that_is_named(scripts):
    assert labproof("prepare", "local", "minilm", "--cuda", "12.4").exit_code == 0
    assert f"venv={sys.prefix}\ninstall_cuda_torch 12 ||" in scripts[0]
    assert '12, 13 or "none"' in labproof("prepare", "local", "--cuda", "11.8").stderr


def python_of_version(version):
    """Write a Python that gives this as its version, and return its path."""
    code = (
        "import sys, collections; "
        'V = collections.namedtuple("V", "major minor micro releaselevel serial"); '
        f"sys.version_info = V{version}; exec(sys.argv[2])"
    ).replace("'", '"')
    return gpus.program_in("bin", "py", f"exec {sys.executable} -S -c '{code}' \"$@\"") / "py"


@pytest.mark.parametrize(
    "version", [(3, 11, 0, "candidate", 1), (3, 10, 12, "final", 0), (3, 14, 0, "beta", 1)]
)
def test_the_installer_refuses_a_python_that_would_fail_later(version):
    refused = tools("find_python", status=1, PYTHON=str(python_of_version(version)))
    assert "final release of Python 3.11 or later" in refused.stderr


def test_the_installer_takes_the_oldest_python_that_will_do():
    python = python_of_version((3, 11, 0, "final", 0))
    assert tools("find_python", PYTHON=str(python)).stdout == f"{python}\n"


def test_a_release_candidate_that_pip_accepted_is_named_where_pytorch_is_needed(monkeypatch):
    from labproof.labs.doctor import examine

    with monkeypatch.context() as candidate:
        candidate.setattr(sys, "version_info", (3, 11, 0, "candidate", 1))
        packages.require("papermill")
        with pytest.raises(LabproofError, match="release candidate"):
            packages.require("torch")
        python, *_ = examine()
    assert python.blocks_labs
