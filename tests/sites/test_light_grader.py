"""What works at a site without the packages that the light grader leaves out."""

import sys

import pytest

from labproof.system.packages import KIT_ONLY
from support.commands import shell

WITHOUT_THE_KIT = f"import sys; sys.modules.update(dict.fromkeys({list(KIT_ONLY)}))\n"


def light_labproof(*arguments, status=0):
    code = WITHOUT_THE_KIT + "from labproof.cli import main; main()"
    return shell(sys.executable, "-c", code, *arguments, status=status)


def test_what_array_grading_and_the_doctor_use_imports():
    modules = ["jobs.control", "jobs.script", "remote", "profiles.site", "checkup"]
    imports = "\n".join(f"import labproof.sites.{module}" for module in modules)
    shell(sys.executable, "-c", WITHOUT_THE_KIT + imports)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["jobs", "status", "--json"], "[]"),
        (["connect", "local"], "needs no login"),
        (["run", "minilm", "--site", "slurm", "--sweep", "seq_len", "8,9", "--dry-run"], "--array"),
    ],
    ids=["jobs", "connect", "dry-run"],
)
def test_a_command_works(arguments, says):
    assert says in light_labproof(*arguments).stdout


def test_running_a_lab_here_says_what_to_install():
    (line,) = light_labproof("run", "setup", status=2).stderr.splitlines()
    assert "This needs papermill, which is not installed" in line
