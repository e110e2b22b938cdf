"""The keys and configuration of a new practice cluster."""

import os
import re
import secrets
import shutil
import subprocess
from pathlib import Path

from labproof.errors import LabproofError
from labproof.sites.shell import render
from labproof.system.model_cache import cache_folder
from labproof.system.ports import free_ports

HOSTS = ("login", "head")
NODES = ("cpu1", "mig1", "gpu1")
_FIRST_SLURM_TO_DO_WITHOUT_CGROUPS = (24, 5)


def write_files(folder: Path, slurmd: str) -> dict[str, int]:
    """Fill a new cluster's folder, and return the port of each host and Slurm daemon."""
    listeners = [*HOSTS, "controller", *NODES]
    ports = dict(zip(listeners, free_ports(len(listeners)), strict=True))
    for name in ("home", "scratch", "bin", "logs", "slurm/state"):
        (folder / name).mkdir(parents=True)
    _make_keys(folder)
    for name, text in _configuration(folder, ports).items():
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "cgroup.conf").write_text(f"CgroupPlugin={_cgroup_plugin(slurmd)}\n")
    (folder / "bin/ssh").chmod(0o700)
    return ports


def _cgroup_plugin(slurmd: str) -> str:
    """Return the plugin with which this slurmd leaves the machine's cgroups alone.

    An old Slurm must have one, and its cgroup/v1 does nothing unasked. From 25.05 that plugin lifts
    the memory limit of the cgroup in which root starts it.
    """
    printed = subprocess.run([slurmd, "-V"], capture_output=True, text=True)
    version = re.search(r"(\d+)\.(\d+)\.\d", printed.stdout)
    if not version:
        raise LabproofError(
            f"`{slurmd} -V` gave no version, so install Slurm again. It said:\n"
            f"{printed.stdout}{printed.stderr}"
        )
    if (int(version[1]), int(version[2])) >= _FIRST_SLURM_TO_DO_WITHOUT_CGROUPS:
        return "disabled"
    return "cgroup/v1"


def _make_keys(folder: Path) -> None:
    for name in ("student", *HOSTS):
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", f"practice-{name}"]
        subprocess.run([*keygen, "-f", folder / f"{name}_key"], check=True)
    (folder / "munge.key").touch(mode=0o600)
    (folder / "munge.key").write_bytes(secrets.token_bytes(128))


def _configuration(folder: Path, ports: dict[str, int]) -> dict[str, str]:
    """Return the text of each file, by its path in the cluster's folder."""
    import pwd  # which Windows lacks

    values = {
        "folder": folder,
        "ports": ports,
        "user": pwd.getpwuid(os.getuid()).pw_name,
        "model_cache": cache_folder(),
        "ssh_program": shutil.which("ssh"),
        "slurm_programs": Path(shutil.which("sbatch") or "").parent,
    }

    def filled(template: str, **more_values: object) -> str:
        return render(f"practice/{template}.j2", values | more_values)

    files = {
        "known_hosts": "",
        "ssh_config": filled("ssh_config", inside=False),
        # So that a plain `ssh practice-head` works on the login host, as it would at a real site.
        "ssh_config_inside": filled("ssh_config", inside=True),
        "bin/ssh": filled("ssh"),
        "home/.bash_profile": filled("bash_profile"),
        "home/.bashrc": filled("bashrc"),
        "slurm.conf": filled("slurm.conf"),
        # Empty, so that the login host reaches no Slurm, not even one that this machine is part of.
        "login.conf": "",
        "job_submit.lua": filled("job_submit.lua"),
        "gres.conf": filled("gres.conf"),
    }
    for host in HOSTS:
        files[f"sshd_{host}"] = filled("sshd_config", host=host)
        public_key = (folder / f"{host}_key.pub").read_text()
        files["known_hosts"] += f"practice-{host} {public_key}"
    return files
