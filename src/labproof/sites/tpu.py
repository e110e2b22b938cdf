"""Cloud TPU VMs, through gcloud: making one, setting it up, and running on all its workers."""

import base64
import ipaddress
import json
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property

from labproof import kit
from labproof.errors import LabproofError
from labproof.system.processes import Command

# As a TPU's name: four shells on this machine, to practise on.
LOCAL = "local"
LOCAL_WORKERS = 4
_WORD = re.compile(r"[a-z0-9][a-z0-9.:-]{0,99}")


@dataclass(frozen=True)
class Tpu:
    name: str
    zone: str = ""
    project: str = ""

    def __post_init__(self) -> None:
        if not self.zone and self.name != LOCAL:
            raise LabproofError(f"Give the zone of TPU {self.name}, such as us-central2-b.")
        for value in filter(None, (self.name, self.zone, self.project)):
            if not _WORD.fullmatch(value):
                raise LabproofError(f"{value!r} is no name: use a to z, digits and hyphens.")

    def create(self, kind: str, version: str, spot: bool, queued: bool) -> list[str]:
        options = [f"--accelerator-type={kind}", *["--spot"] * spot]
        if queued:  # the same setting has another name here
            options += [f"--node-id={self.name}", f"--runtime-version={version}"]
            return self._gcloud("queued-resources", "create", *options)
        return self._gcloud("tpu-vm", "create", *options, f"--version={version}")

    def delete(self, queued: bool) -> list[str]:
        if queued:
            return self._gcloud("queued-resources", "delete", "--force", "--quiet")
        return self._gcloud("tpu-vm", "delete", "--quiet")

    def describe(self) -> list[str]:
        return self._gcloud("tpu-vm", "describe", "--format=json")

    def ssh(self, worker: int, command: str = "") -> list[str]:
        if self.name == LOCAL:
            return ["env", f"TPU_WORKER_ID={worker}", "bash", *(["-c", command] if command else [])]
        # gcloud takes status 255 for a failure of ssh, and would run the command 10 times.
        guarded = f"bash -c {shlex.quote(command)}; s=$?; exit $((s == 255 ? 254 : s))"
        options = [f"--command={guarded}"] if command else []
        return self._gcloud("tpu-vm", "ssh", f"--worker={worker}", *options)

    @cached_property
    def addresses(self) -> list[str]:
        """Each worker's, inside its network."""
        if self.name == LOCAL:
            return ["127.0.0.1"] * LOCAL_WORKERS
        found = json.loads(run_gcloud(self.describe(), capture=True))
        if found.get("state") != "READY":
            raise LabproofError(f"TPU {self.name} is {found.get('state')}. Wait until it is READY.")
        # Also makes and sends the ssh key, which several gclouds at once would race to do.
        run_gcloud(self._gcloud("tpu-vm", "ssh", "--worker=all", "--command=true"))
        return [endpoint["ipAddress"] for endpoint in found["networkEndpoints"]]

    def on_each_worker(self, command: str) -> list[Command]:
        return [Command(f"worker {n}", self.ssh(n, command)) for n in range(len(self.addresses))]

    def setup(self, subnet: str) -> list[list[Command]]:
        """Steps to run in turn. With a subnet, worker 0 shares a folder with the others."""
        if self.name == LOCAL:
            raise LabproofError("This would install packages on this machine. Name a real TPU.")
        network = _private_network(subnet) if subnet else None
        steps = [self.on_each_worker(_script("startup.sh"))]
        if network:
            if outside := [a for a in self.addresses if ipaddress.ip_address(a) not in network]:
                raise LabproofError(
                    f"Worker {outside[0]} is not in {network}. Give its own subnet."
                )
            steps.append(self.on_each_worker(_script("nfs-server.sh", str(network)))[:1])
            steps.append(self.on_each_worker(_script("nfs-client.sh", self.addresses[0]))[1:])
        return steps

    def tmux(self, session: str) -> list[str]:
        """One pane for each worker. What is typed goes to all."""
        # One argument each, or tmux would take a ; in it for the end of its command.
        first, *others = (shlex.join(self.ssh(n)) for n in range(len(self.addresses)))
        words = ["tmux", "new-session", "-d", "-x", "200", "-y", "50", "-s", session, first]
        for pane in others:
            words += [";", "split-window", pane, ";", "select-layout", "tiled"]
        return [*words, ";", "set-window-option", "synchronize-panes", "on"]

    def _gcloud(self, group: str, verb: str, *options: str) -> list[str]:
        if self.name == LOCAL:
            raise LabproofError(f"{LOCAL} stands for this machine. Give the TPU another name.")
        where = [f"--zone={self.zone}", *([f"--project={self.project}"] if self.project else [])]
        return ["gcloud", "compute", "tpus", group, verb, self.name, *where, *options]


def run_gcloud(words: list[str], capture: bool = False) -> str:
    if not shutil.which("gcloud"):
        raise LabproofError("There is no gcloud here. Install it, and run `gcloud auth login`.")
    done = subprocess.run(words, stdout=subprocess.PIPE if capture else None, text=True)
    if done.returncode:
        raise LabproofError(
            f"`{shlex.join(words[:6])}` failed, as it says above. Check the name, the zone, the "
            "project and `gcloud auth list`."
        )
    return done.stdout


def _script(name: str, *arguments: str) -> str:
    packed = base64.b64encode((kit.ENV / "tpu" / name).read_bytes()).decode()
    return f'bash -c "$(echo {packed} | base64 -d)" {shlex.join([name, *arguments])}'


def _private_network(text: str) -> ipaddress.IPv4Network:
    try:
        network = ipaddress.IPv4Network(text.strip(), strict=False)
    except ValueError as error:
        raise LabproofError(f"{text!r} is no subnet. Write it as 10.130.0.0/20.") from error
    if not network.is_private or network.prefixlen < 8:
        raise LabproofError(f"{network} is open to the internet. Give the TPU's own subnet.")
    return network
