"""The practice cluster, the PBS stand-in, and small notebooks to send to them."""

import json
import os
import re
import shutil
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


@dataclass
class Cluster:
    folder: Path
    site = "practice"

    def slurm(self, *command, **options):
        return shell(*command, env={"SLURM_CONF": str(self.folder / "slurm.conf")}, **options)

    def logins(self, host):
        return (self.folder / "logs" / host).read_text().count("Accepted ")

    def submissions(self, name):
        return self.slurm("squeue", "-h", "--states=all", f"--name={name}").stdout.count("\n")

    def variant(self, path, **changes):
        """The practice profile with other values for some of its first keys."""
        text = (kit.SITES / "practice.toml").read_text()
        for key, value in changes.items():
            text = f"{key} = {json.dumps(value)}\n" + re.sub(f"(?m)^{key} = .*\n", "", text)
        Path(path).write_text(text)
        return str(Path(path).absolute())


@contextmanager
def practice_cluster(home, as_shipped=False):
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
                with (folder / "home/.bash_profile").open("a") as profile:
                    print(
                        f"export PYTHONPATH={os.environ['PYTHONPATH']} OMP_NUM_THREADS=1",
                        file=profile,
                    )
                    print("echo Welcome, says a chatty login script", file=profile)
            yield Cluster(folder)
        finally:
            labproof("cluster", "down")
            shutil.rmtree(folder, ignore_errors=True)


@dataclass
class Pbs:
    folder: Path
    site: str

    @contextmanager
    def switched(self, flag):
        (self.folder / flag).touch()
        try:
            yield
        finally:
            (self.folder / flag).unlink()


@contextmanager
def pbs_stand_in(folder):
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
    cells = [
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        *map(new_code_cell, sources),
    ]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), f"{name}.ipynb")
    return f"{name}.ipynb"


def sleeper(name):
    return notebook(
        name, "print('before')", "open('asleep', 'w').close()\nimport time; time.sleep(600)"
    )


def submit(site, lab, *options):
    result = labproof("run", lab, "--site", site, "--detach", *options)
    assert result.exit_code == 0, result.stderr
    return result.stdout.strip()


def states(job):
    (row,) = json.loads(labproof("jobs", "status", job, "--json").stdout)
    return row["states"]


def until_asleep(job):
    wait_until(Path(find_job(job).folder, "asleep").exists)


def gated(name):
    """Waits until `open_gate`."""
    wait = "import os, time\nopen('asleep', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.1)"
    return notebook(name, wait, "print('done')")


def open_gate(job):
    Path(find_job(job).folder, "go").touch()
