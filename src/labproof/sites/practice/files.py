"""The keys and configuration of a new practice cluster."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from labproof.sites.shell import render
from labproof.system.model_cache import cache_folder

HOSTS = ("login", "head")
NODES = ("cpu1", "mig1", "gpu1")


def write_files(folder: Path) -> dict[str, int]:
    """Returns the port of each host and daemon."""
    ports = _free_ports(*HOSTS, "controller", *NODES)
    for name in ("home", "scratch", "bin", "logs", "slurm/state"):
        (folder / name).mkdir(parents=True)
    for name in ("student", *HOSTS):
        make = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", f"practice-{name}"]
        subprocess.run([*make, "-f", folder / f"{name}_key"], check=True)
    (folder / "munge.key").touch(mode=0o600)
    (folder / "munge.key").write_bytes(secrets.token_bytes(128))

    values = {
        "folder": folder,
        "ports": ports,
        "user": pwd.getpwuid(os.getuid()).pw_name,
        "model_cache": cache_folder(),
        "slurm_programs": Path(shutil.which("sbatch") or "").parent,
    }

    def filled(name: str, **more: object) -> str:
        return render(f"practice/{name}.j2", values | more)

    keys = ((host, (folder / f"{host}_key.pub").read_text()) for host in HOSTS)
    files = {
        "known_hosts": "".join(f"practice-{host} {key}" for host, key in keys),
        **{f"sshd_{host}": filled("sshd_config", host=host) for host in HOSTS},
        "ssh_config": filled("ssh_config", inside=False),
        # So that a plain `ssh practice-head` works on the login host, as it would at a real site.
        "ssh_config_inside": filled("ssh_config", inside=True),
        "bin/ssh": f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/ssh_config_inside "$@"\n',
        "home/.bash_profile": filled("bash_profile"),
        "home/.bashrc": "PS1='${SLURMD_NODENAME:-$LABPROOF_HOSTNAME}:\\w\\$ '\n",
        "slurm.conf": filled("slurm.conf"),
        # Empty, so that the login host reaches no Slurm, not even one that this machine is part of.
        "login.conf": "",
        "job_submit.lua": filled("job_submit.lua"),
        "cgroup.conf": "CgroupPlugin=cgroup/v1\n",
        "gres.conf": "".join(
            f"NodeName=mig1,gpu1 Name=gpu File=/dev/{device}\n" for device in ("null", "zero")
        ),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "bin/ssh").chmod(0o700)
    return ports


def _free_ports(*names: str) -> dict[str, int]:
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        return {name: probe.getsockname()[1] for name, probe in zip(names, probes, strict=True)}
