"""Starting and stopping the practice cluster."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from labproof import places
from labproof.errors import LabproofError
from labproof.sites.jobs.record import all_jobs
from labproof.sites.practice.files import HOSTS, NODES, write_files
from labproof.sites.practice.processes import kill_cluster, running_daemons, still_running
from labproof.sites.profiles.site import find_site
from labproof.sites.ssh import Ssh
from labproof.sites.ssh_config import remove_block
from labproof.system.platforms import require_linux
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
# A folder with the id of each process that uses the cluster. One that `up` started has none.
_BORROWERS = "borrowers"
_START_SECONDS = 60
_LOG_CHARACTERS_SHOWN = 600


class _FolderGone(Exception):
    """Another process has stopped the cluster and removed its folder."""


def is_up() -> bool:
    return len(running_daemons(places.practice_cluster())) == len(_DAEMONS)


def up() -> bool:
    """Start the cluster, to run until `down`. Return False if it was up already."""
    programs = _find_programs()
    folder = places.practice_cluster()
    with _locked(folder):
        if is_up():
            shutil.rmtree(folder / _BORROWERS, ignore_errors=True)
            return False
        with _afresh(folder):
            _start(folder, programs)
        return True


def borrow() -> bool:
    """Have the cluster up for as long as this process lives. Return False if it was up already.

    One that is started here ends with the last process that has borrowed it, however that ends.
    """
    programs = _find_programs()
    folder = places.practice_cluster()
    with _locked(folder):
        if is_up():
            if (folder / _BORROWERS).is_dir():
                _note_borrower(folder)
            return False
        with _afresh(folder):
            _note_borrower(folder)
            _start_keeper()
            _start(folder, programs)
        return True


def stop_if_abandoned() -> bool:
    """Stop a borrowed cluster whose borrowers have all ended. Return False while one lives."""
    folder = places.practice_cluster()
    if not (folder / _BORROWERS).is_dir():
        return True
    with suppress(_FolderGone), _locked(folder, make=False):
        if still_running(folder / _BORROWERS):
            return False
        if (folder / _BORROWERS).is_dir():  # or else `up` has just taken it over
            _stop(folder)
    return True


def down() -> bool:
    """Stop the cluster, and remove its files and its jobs. Return False if there was none."""
    require_linux("The practice cluster")
    folder = places.practice_cluster()
    if not (folder / "pids").is_dir():
        return False
    with _locked(folder):
        _stop(folder)
    return True


@contextmanager
def _locked(folder: Path, make: bool = True) -> Iterator[None]:
    """Let one process at a time start or stop the cluster. A folder left empty is removed."""
    import fcntl  # Windows has none, and can still use this module's name for the site

    if not re.fullmatch(r"/[\w./+-]{1,70}", str(folder)):
        raise LabproofError(f"Set {places.CLUSTER_VARIABLE} to a short, whole path with no spaces.")
    while True:
        if not make and not folder.exists():
            raise _FolderGone
        descriptor = os.open(places.make_private(folder), os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # Whoever held the lock before may have removed the folder.
            if folder.exists() and os.path.samestat(os.fstat(descriptor), folder.stat()):
                try:
                    yield
                finally:
                    with suppress(OSError):
                        folder.rmdir()
                return
        finally:
            os.close(descriptor)


@contextmanager
def _afresh(folder: Path) -> Iterator[None]:
    """Clear the folder for a new cluster, and clear it again if that does not start."""
    _stop(folder)  # what a restart of the machine or a crash left
    if any(folder.iterdir()):
        raise LabproofError(f"{folder} holds other things. Set {places.CLUSTER_VARIABLE} anew.")
    (folder / "pids").mkdir()
    try:
        yield
    except BaseException:
        _stop(folder)
        raise


def _stop(folder: Path) -> None:
    """End the cluster in this folder, if it holds one, and leave the folder empty."""
    if not (folder / "pids").is_dir():
        return
    if (folder / "ssh_config").exists():
        Ssh(find_site(SITE)).close()
    kill_cluster(folder)
    for job in all_jobs():
        if job.folder.startswith(f"{folder}/"):
            job.path.unlink()
    remove_block(SITE)
    # `pids` goes last, since a folder that is half removed is known for a cluster's by it.
    for path in sorted(folder.iterdir(), key=lambda path: path.name == "pids"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _note_borrower(folder: Path) -> None:
    (folder / _BORROWERS).mkdir(exist_ok=True)
    (folder / _BORROWERS / str(os.getpid())).write_text(str(os.getpid()))


def _start_keeper() -> None:
    subprocess.Popen(
        [sys.executable, "-m", "labproof.sites.practice.keeper"],
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _find_programs() -> dict[str, str]:
    """Return the path of each program. Raise with the command that installs any that lack."""
    require_linux("The practice cluster")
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
    """Write the cluster's files, and start each daemon once those that it needs are ready."""
    ports = write_files(folder, programs["slurmd"])
    munge = [
        programs["munged"],
        "--foreground",
        "--force",  # or munged insists on a folder that every user can enter
        f"--socket={folder}/munge.socket",
        f"--key-file={folder}/munge.key",
        f"--pid-file={folder}/munge.pid",
        f"--seed-file={folder}/munge.seed",
    ]
    _start_daemon(folder, "munge", munge)
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd does not start without it
    for host in HOSTS:
        _start_daemon(folder, host, [programs["sshd"], "-D", "-e", "-f", f"{folder}/sshd_{host}"])
    _wait_until(folder, (folder / "munge.socket").exists)

    _start_daemon(folder, "controller", [programs["slurmctld"], "-D"])
    _wait_until(folder, lambda: all(listens(ports[name]) for name in ("controller", *HOSTS)))

    for node in NODES:
        _start_daemon(folder, node, [programs["slurmd"], "-D", "-N", node])
    _wait_until(folder, lambda: _nodes_are_idle(folder))


def _start_daemon(folder: Path, name: str, command: list[str]) -> None:
    with (folder / "logs" / name).open("wb") as log:
        process = subprocess.Popen(
            command,
            env=_environment(folder),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (folder / "pids" / name).write_text(str(process.pid))


def _environment(folder: Path) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "SLURM_CONF": str(folder / "slurm.conf")}


def _nodes_are_idle(folder: Path) -> bool:
    sinfo = ["sinfo", "--noheader", "--Node", "--partition=all", "--format=%t"]
    done = subprocess.run(sinfo, env=_environment(folder), capture_output=True, text=True)
    return done.stdout.split() == ["idle"] * len(NODES)


def _wait_until(folder: Path, is_ready: Callable[[], bool]) -> None:
    """Wait for the condition. If a daemon dies or time runs out, raise with the end of a log."""
    deadline = time.monotonic() + _START_SECONDS
    while not is_ready():
        started = {pid_file.name for pid_file in (folder / "pids").iterdir()}
        dead = started - running_daemons(folder).keys()
        if dead or time.monotonic() > deadline:
            name = min(dead, default="controller")
            log = (folder / "logs" / name).read_text(errors="replace").strip()
            raise LabproofError(
                f"The practice cluster's {name} did not start. It said:\n"
                f"{log[-_LOG_CHARACTERS_SHOWN:]}"
            )
        time.sleep(0.05)
