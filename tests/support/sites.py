"""The practice cluster, the PBS stand-in, and small notebooks to send to them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from labproof import kit
from labproof.sites.jobs.record import find_job
from labproof.system.model_cache import cache_folder
from support.commands import labproof, lacking, shell, wait_until
from support.courses import KERNEL

# A cell that prints a proof whose backend is the parameter x.
PROVE = """from labproof.labs.setup import LAB
from labproof.settings import whoami
print(LAB.prove(whoami(), {}, [1.0], backend=x, measured={}))"""


@dataclass(frozen=True)
class Cluster:
    """A practice cluster that is up."""

    folder: Path
    site = "practice"

    def slurm(self, *command, **options):
        return shell(*command, env={"SLURM_CONF": str(self.folder / "slurm.conf")}, **options)

    def logins(self, host):
        """Return how many logins this host's sshd has accepted."""
        return (self.folder / "logs" / host).read_text().count("Accepted ")

    def submissions(self, name):
        """Return how many jobs of this name Slurm has been given."""
        return self.slurm("squeue", "-h", "--states=all", f"--name={name}").stdout.count("\n")

    def variant(self, path, **changes):
        """Write the practice profile with other values for some top keys, and return its path."""
        text = (kit.SITES / "practice.toml").read_text()
        for key, value in changes.items():
            text = f"{key} = {json.dumps(value)}\n" + re.sub(f"(?m)^{key} = .*\n", "", text)
        Path(path).write_text(text)
        return str(Path(path).absolute())


@contextmanager
def practice_cluster(home, as_shipped=False):
    """Yield a new cluster. Unless it is `as_shipped`, its jobs get the tests' quick start."""
    folder = Path(tempfile.mkdtemp(prefix="labproof-test-", dir="/tmp"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABPROOF_CLUSTER", str(folder))
        patch.setenv("HF_HUB_CACHE", str(cache_folder()))
        patch.setenv("HOME", str(home))
        try:
            started = labproof("cluster", "up")
            if "practice cluster needs" in started.stderr:
                lacking(started.stderr)
            assert started.exit_code == 0, started.stderr
            if not as_shipped:
                _extend_login_script(folder / "home/.bash_profile")
            yield Cluster(folder)
        finally:
            labproof("cluster", "down")
            shutil.rmtree(folder, ignore_errors=True)


def _extend_login_script(path):
    with path.open("a") as script:
        script.write(f"export PYTHONPATH={os.environ['PYTHONPATH']} OMP_NUM_THREADS=1\n")
        script.write("echo Welcome, says a chatty login script\n")


@dataclass(frozen=True)
class Pbs:
    """The PBS stand-in: its state folder, and the path of a profile that uses it."""

    folder: Path
    site: str

    @contextmanager
    def switched(self, flag):
        """Make the server "down", or keep "no-history", for a while."""
        (self.folder / flag).touch()
        try:
            yield
        finally:
            (self.folder / flag).unlink()


@contextmanager
def pbs_stand_in(folder):
    """Yield a stand-in whose commands are first on the PATH."""
    (folder / "bin").mkdir()
    program = Path(__file__).with_name("pbs_stand_in.py")
    for name in ("qsub", "qstat", "qhold", "qrls", "qdel"):
        script = f'#!/bin/sh\nexec "{sys.executable}" -S "{program}" "{folder}" {name} "$@"\n'
        (folder / "bin" / name).write_text(script)
        (folder / "bin" / name).chmod(0o755)
    profile = f'scheduler = "pbs"\nscratch = "{folder}/my scratch"\n'
    (folder / "standin.toml").write_text(f"{profile}poll_seconds = 1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
        yield Pbs(folder, str(folder / "standin.toml"))
    for job in folder.glob("*/job"):
        (job.parent / "deleted").touch()


def notebook(name, *sources, parameters="x = ''"):
    """Write a notebook with a parameters cell and these cells, and return its path."""
    cells = [
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        *map(new_code_cell, sources),
    ]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), f"{name}.ipynb")
    return f"{name}.ipynb"


def sleeper(name):
    """Write a notebook that prints "before" and then sleeps for ten minutes."""
    return notebook(
        name, "print('before')", "open('asleep', 'w').close()\nimport time; time.sleep(600)"
    )


def submit(site, lab, *options):
    """Submit a lab without waiting for it, and return the job's name."""
    result = labproof("run", lab, "--site", site, "--detach", *options)
    assert result.exit_code == 0, result.stderr
    return result.stdout.strip()


@contextmanager
def waiting_run(site, lab):
    """Yield a `labproof run` process that waits for its job, and that job's name."""
    command = ["labproof", "run", lab, "--site", site]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        announcement = process.stderr.readline()
        assert announcement.startswith("Submitted"), announcement
        yield process, find_job(None).name


def states(job):
    (row,) = json.loads(labproof("jobs", "status", job, "--json").stdout)
    return row["states"]


def until_asleep(job):
    """Wait until a job made by `sleeper` or `gated` has reached the cell in which it waits."""
    wait_until(Path(find_job(job).folder, "asleep").exists)


def gated(name):
    """Write a notebook that waits until `open_gate` is called, and then prints "done"."""
    wait = "import os, time\nopen('asleep', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.1)"
    return notebook(name, wait, "print('done')")


def open_gate(job):
    Path(find_job(job).folder, "go").touch()
