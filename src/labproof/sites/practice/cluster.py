"""Starting and stopping the practice cluster."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from labproof import places
from labproof.errors import LabproofError
from labproof.sites.jobs.record import all_jobs
from labproof.sites.practice.files import HOSTS, NODES, write_files
from labproof.sites.profiles.site import find_site
from labproof.sites.ssh import Ssh
from labproof.sites.ssh_config import write_block
from labproof.system.ports import listens

SITE = "practice"
# Each program, and the Debian package that has it.
_PACKAGES = {
    "ssh": "openssh-client",
    "sshd": "openssh-server",
    "munged": "munge",
    "slurmctld": "slurmctld",
    "slurmd": "slurmd",
    "sbatch": "slurm-client",
}
_DAEMONS = ("munge", "controller", *NODES, *HOSTS)
_START_SECONDS = 60


def is_up() -> bool:
    return len(_daemons(places.practice_cluster())) == len(_DAEMONS)


def up() -> bool:
    """Returns whether it had to be started."""
    if is_up():
        return False
    programs, folder = _programs(), places.practice_cluster()
    if not re.fullmatch(r"/[\w./+-]{1,70}", str(folder)):
        raise LabproofError(f"Set {places.CLUSTER_VARIABLE} to a short, whole path with no spaces.")
    down()  # what a restart of the machine or a crash left
    if any(places.make_private(folder).iterdir()):
        raise LabproofError(f"{folder} holds other things. Set {places.CLUSTER_VARIABLE} anew.")
    (folder / "pids").mkdir()
    try:
        _start(folder, programs)
    except BaseException:
        down()
        raise
    return True


def down() -> bool:
    """Stop it and its jobs, and remove its files and job records. Returns whether it was there."""
    folder = places.practice_cluster()
    if not (folder / "pids").is_dir():
        return False
    places.make_private(folder)
    daemons = _daemons(folder)
    if (folder / "ssh_config").exists():
        Ssh(find_site(SITE)).close()
    # Slurm starts each job apart from its daemon, so jobs are known by what they inherited.
    while processes := _started_by(folder, daemons):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=0.1)
    shutil.rmtree(folder)
    for job in all_jobs():
        if job.folder.startswith(f"{folder}/"):
            job.path.unlink()
    write_block(SITE, "")
    return True


def _programs() -> dict[str, str]:
    if sys.platform != "linux":
        raise LabproofError("The practice cluster needs Linux. Use a Linux virtual machine or WSL.")
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"])
    found = {name: shutil.which(name, path=path) or "" for name in _PACKAGES}
    if missing := [name for name in found if not found[name]]:
        packages = " ".join(_PACKAGES[name] for name in missing)
        raise LabproofError(
            f"The practice cluster needs {', '.join(missing)}. On Debian or Ubuntu, run:\n"
            f"    sudo apt-get install --no-install-recommends {packages}"
        )
    return found


def _start(folder: Path, programs: dict[str, str]) -> None:
    ports = write_files(folder)
    env = {"PATH": os.environ["PATH"], "SLURM_CONF": str(folder / "slurm.conf")}

    def start(name: str, program: str, *arguments: str) -> None:
        with (folder / "logs" / name).open("wb") as log:
            process = subprocess.Popen(
                [programs[program], *arguments],
                env=env,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (folder / "pids" / name).write_text(str(process.pid))

    def nodes_are_idle() -> bool:
        ask = ["sinfo", "--noheader", "--Node", "--format=%t"]
        states = subprocess.run(ask, env=env, capture_output=True, text=True).stdout
        return states.split() == ["idle"] * len(NODES)

    own = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed"))
    # --force, or munged insists on a folder that every user can enter.
    start("munge", "munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *own)
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd does not start without it
    for host in HOSTS:
        start(host, "sshd", "-D", "-e", "-f", f"{folder}/sshd_{host}")
    _wait(folder, (folder / "munge.socket").exists)
    start("controller", "slurmctld", "-D")
    _wait(folder, lambda: all(listens(ports[name]) for name in ("controller", *HOSTS)))
    for node in NODES:
        start(node, "slurmd", "-D", "-N", node)
    _wait(folder, nodes_are_idle)


def _wait(folder: Path, is_ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not is_ready():
        dead = {path.name for path in (folder / "pids").iterdir()} - _daemons(folder).keys()
        if dead or time.monotonic() > deadline:
            name = min(dead, default="controller")
            said = (folder / "logs" / name).read_text(errors="replace").strip()[-600:]
            raise LabproofError(f"The practice cluster's {name} did not start. It said:\n{said}")
        time.sleep(0.05)


def _daemons(folder: Path) -> dict[str, psutil.Process]:
    """Those still running. A process that began after its id was noted is someone else's."""
    running = {}
    for path in folder.glob("pids/*"):
        with suppress(psutil.Error, ValueError):
            process = psutil.Process(int(path.read_text()))
            if process.create_time() < path.stat().st_mtime + 2 and _is_alive(process):
                running[path.name] = process
    return running


def _started_by(folder: Path, daemons: dict[str, psutil.Process]) -> Sequence[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process in daemons.values() or _runs_a_job(process, folder):
                found |= {process, *process.children(recursive=True)}
    me = psutil.Process()
    return [process for process in found - {me, *me.parents()} if _is_alive(process)]


def _runs_a_job(process: psutil.Process, folder: Path) -> bool:
    if process.name() == "slurmstepd":
        return Path(process.cwd()) == folder.resolve()
    env = process.environ()  # a user may set SLURM_CONF by hand, but not both
    return env.get("SLURM_CONF") == str(folder / "slurm.conf") and "SLURM_JOB_ID" in env


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False
