"""The practice cluster's configuration, for Slurms other than the one that is installed."""

import re
from pathlib import Path

import pytest

from labproof.errors import LabproofError
from labproof.sites.practice.files import NODES, write_files


def written_for(version_line):
    """Return the folder of a cluster whose slurmd gives this version."""
    slurmd = Path("slurmd").absolute()
    slurmd.write_text(f"#!/bin/sh\necho '{version_line}'\n")
    slurmd.chmod(0o755)
    write_files(Path("cluster").absolute(), str(slurmd))
    return Path("cluster")


@pytest.mark.parametrize(
    ("version_line", "plugin"),
    [
        ("slurm-wlm 22.05.8", "cgroup/v1"),
        ("slurm-wlm 23.11.4", "cgroup/v1"),
        ("slurm 24.05.0", "disabled"),
        ("slurm 26.05.3", "disabled"),
    ],
)
def test_a_slurm_that_can_do_without_cgroups_is_told_to(version_line, plugin):
    assert (written_for(version_line) / "cgroup.conf").read_text() == f"CgroupPlugin={plugin}\n"


def test_a_slurmd_that_does_not_run_is_named():
    with pytest.raises(LabproofError, match=r"slurmd -V` gave no version(.|\n)*libslurmfull"):
        written_for("error while loading shared libraries: libslurmfull.so")


def test_no_two_nodes_share_a_host_name():
    conf = (written_for("slurm 26.05.3") / "slurm.conf").read_text()
    assert len(set(re.findall(r"NodeHostname=(\S+)", conf))) == len(NODES)


@pytest.mark.parametrize(("constraint", "partition"), [("mig", "mig"), ("nomig&gpu40", "gpu")])
def test_the_constraint_picks_the_partition_of_a_gpu_job(cluster, constraint, partition):
    options = ("--test-only", "--gres=gpu:1", f"--constraint={constraint}", "--wrap=true")
    assert f"in partition {partition}" in cluster.slurm("sbatch", *options).stderr
