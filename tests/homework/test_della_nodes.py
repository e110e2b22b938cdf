"""Which GPU the homework `della` takes a job script to ask for.

The directives with a label are those that `gfree` prints on Della, as Princeton's guide shows it:
PrincetonUniversity/gpu_programming_intro, 04_gpu_tools/README.md.
"""

import runpy

import pytest

from labproof import kit
from labproof.lesson import read_slurm

node_of = runpy.run_path(str(kit.AUTOGRADER / "source/della/della_checks.py"))["node_of"]


def node_for(options):
    return node_of(read_slurm(f"#!/bin/bash\n#SBATCH --gres=gpu:1\n#SBATCH {options}\nhostname\n"))


@pytest.mark.parametrize(
    ("options", "node"),
    [
        pytest.param("--constraint=gpu80", "gpu80", id="80 GB A100"),
        pytest.param('--constraint="nomig&gpu40"', "gpu40", id="40 GB A100"),
        pytest.param("--constraint=mig", "mig", id="10 GB MIG A100"),
        ("--partition=mig", "mig"),
        ("--partition=mig --constraint=a100", "mig"),
        ("-p mig -C mig", "mig"),
        ("-C 'a100&mig'", "mig"),
        ("-C 'gpu80&nomig'", "gpu80"),
    ],
)
def test_each_way_to_ask_for_a_gpu_of_the_task_is_taken(options, node):
    assert node_for(options) == node


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        pytest.param('--constraint="intel&gpu40"', "is a 40 GB slice", id="40 GB MIG A100"),
        pytest.param("--partition=grace", "partition 'grace'", id="96 GB Grace Hopper"),
        ("--constraint=gpu40", "may be a 40 GB slice"),
        ("--constraint=a100", "constraint 'a100'"),
        ("--partition=gpu --constraint=mig", "partition 'gpu'"),
        ("--partition=mig --constraint=gpu80", "constraint 'gpu80'"),
        ("-C 'mig&gpu80'", "constraint 'mig&gpu80'"),
        ("-C 'mig|gpu80'", r"constraint 'mig\|gpu80'"),
        ("-C nomig", "constraint 'nomig'"),
    ],
)
def test_any_other_gpu_is_refused_with_the_reason(options, reason):
    with pytest.raises(AssertionError, match=reason):
        node_for(options)
