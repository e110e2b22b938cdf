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
from labproof.system.platforms import require_unix
from labproof.system.processes import Command
from labproof.system.worker_program import python_version

# As a TPU's name: four shells on this machine, to practise on.
LOCAL = "local"
LOCAL_WORKERS = 4
_WORD = re.compile(r"[a-z0-9][a-z0-9.:-]{0,99}")
# By what a type has before its size. From https://cloud.google.com/tpu/docs/runtimes
_RUNTIMES = {
    "v2": "tpu-ubuntu2204-base",
    "v3": "tpu-ubuntu2204-base",
    "v4": "tpu-ubuntu2204-base",
    "v5litepod": "v2-alpha-tpuv5-lite",
    "v5p": "v2-alpha-tpuv5",
    "v6e": "v2-alpha-tpuv6e",
}


@dataclass(frozen=True)
class Tpu:
    """A TPU VM with its workers. Most methods only return a command, for the caller to run."""

    name: str
    zone: str = ""
    project: str = ""

    def __post_init__(self) -> None:
        if not self.zone and self.name != LOCAL:
            raise LabproofError(f"Give the zone of TPU {self.name}, such as us-central2-b.")
        for value in (self.name, self.zone, self.project):
            if value and not _WORD.fullmatch(value):
                raise LabproofError(f"{value!r} is no name: use a to z, digits and hyphens.")

    def create(self, kind: str, version: str, *, spot: bool, queued: bool) -> list[str]:
        """Return the command that makes the VM, at once or as a queued resource.

        An empty `version` means the runtime that this kind of TPU needs.
        """
        version = version or _runtime_for(kind)
        options = [f"--accelerator-type={kind}"]
        if spot:
            options.append("--spot")
        if queued:  # the version has another name here
            options += [f"--node-id={self.name}", f"--runtime-version={version}"]
            return self._gcloud("queued-resources", "create", *options)
        return self._gcloud("tpu-vm", "create", *options, f"--version={version}")

    def delete(self, *, queued: bool) -> list[str]:
        """Return the command that deletes the VM, or the queued resource that holds it."""
        if queued:
            return self._gcloud("queued-resources", "delete", "--force", "--quiet")
        return self._gcloud("tpu-vm", "delete", "--quiet")

    def describe(self) -> list[str]:
        """Return the command that prints the VM's state and addresses as JSON."""
        return self._gcloud("tpu-vm", "describe", "--format=json")

    def ssh(self, worker: int, command: str = "") -> list[str]:
        """Return the command that runs a line of bash on one worker, or opens a shell there."""
        if self.name == LOCAL:
            shell = ["env", f"TPU_WORKER_ID={worker}", "bash"]
            return [*shell, "-c", command] if command else shell
        options = [f"--worker={worker}"]
        if command:
            # gcloud takes status 255 for a failure of ssh, and would run the command 10 times.
            guarded = f"bash -c {shlex.quote(command)}; s=$?; exit $((s == 255 ? 254 : s))"
            options.append(f"--command={guarded}")
        return self._gcloud("tpu-vm", "ssh", *options)

    @cached_property
    def addresses(self) -> list[str]:
        """Each worker's address inside its network. The first use asks gcloud."""
        require_unix("Working with a TPU VM")
        if self.name == LOCAL:
            return ["127.0.0.1"] * LOCAL_WORKERS
        description = json.loads(run_gcloud(self.describe(), capture=True))
        state = description.get("state")
        if state != "READY":
            raise LabproofError(f"TPU {self.name} is {state}. Wait until it is READY.")
        # Also makes and sends the ssh key, which several gclouds at once would race to do.
        run_gcloud(self._gcloud("tpu-vm", "ssh", "--worker=all", "--command=true"))
        return [endpoint["ipAddress"] for endpoint in description["networkEndpoints"]]

    def on_each_worker(self, command: str) -> list[Command]:
        """Return a command for each worker, which runs this line of bash there."""
        return [self._on_worker(worker, command) for worker in self._workers]

    def setup(self, subnet: str) -> list[list[Command]]:
        """Return steps to run in turn. With a subnet, worker 0 shares a folder with the others."""
        if self.name == LOCAL:
            raise LabproofError("This would install packages on this machine. Name a real TPU.")
        network = _private_network(subnet) if subnet else None
        install = self.on_each_worker(_script("startup.sh", python_version()))
        if network is None:
            return [install]
        for address in self.addresses:
            if ipaddress.ip_address(address) not in network:
                raise LabproofError(f"Worker {address} is not in {network}. Give its own subnet.")
        server, *clients = self._workers
        share = self._on_worker(server, _script("nfs-server.sh", str(network)))
        mount = _script("nfs-client.sh", self.addresses[server])
        return [install, [share], [self._on_worker(client, mount) for client in clients]]

    def tmux(self, session: str) -> list[str]:
        """Return the command that makes a pane for each worker. What is typed goes to all."""
        # One argument each, or tmux would take a ; in it for the end of its command.
        first, *others = [shlex.join(self.ssh(worker)) for worker in self._workers]
        words = ["tmux", "new-session", "-d", "-x", "200", "-y", "50", "-s", session, first]
        for pane in others:
            words += [";", "split-window", pane, ";", "select-layout", "tiled"]
        return [*words, ";", "set-window-option", "synchronize-panes", "on"]

    @property
    def _workers(self) -> range:
        return range(len(self.addresses))

    def _on_worker(self, worker: int, command: str) -> Command:
        return Command(f"worker {worker}", self.ssh(worker, command))

    def _gcloud(self, group: str, verb: str, *options: str) -> list[str]:
        if self.name == LOCAL:
            raise LabproofError(f"{LOCAL} stands for this machine. Give the TPU another name.")
        words = ["gcloud", "compute", "tpus", group, verb, self.name, f"--zone={self.zone}"]
        if self.project:
            words.append(f"--project={self.project}")
        return [*words, *options]


def run_gcloud(words: list[str], capture: bool = False) -> str:
    """Run a gcloud command, and return its output if `capture` is set. Raise if it fails."""
    require_unix("Working with a TPU VM")
    if not shutil.which("gcloud"):
        raise LabproofError("There is no gcloud here. Install it, and run `gcloud auth login`.")
    done = subprocess.run(words, stdout=subprocess.PIPE if capture else None, text=True)
    if done.returncode != 0:
        without_options = [word for word in words if not word.startswith("--")]
        raise LabproofError(
            f"`{shlex.join(without_options)}` failed, as it says above. Check the name, the zone, "
            "the project and `gcloud auth list`."
        )
    return done.stdout or ""


def _runtime_for(kind: str) -> str:
    generation, _, size = kind.partition("-")
    if generation not in _RUNTIMES or not size.isdecimal():
        known = ", ".join(f"{name}-N" for name in _RUNTIMES)
        raise LabproofError(
            f"No runtime is known for the type {kind!r}. The known types are {known}, where "
            "v5litepod is the v5e. For another, also give --version: "
            "`gcloud compute tpus tpu-vm versions list --zone ZONE` lists them."
        )
    return _RUNTIMES[generation]


def _script(name: str, *arguments: str) -> str:
    """Return one line of bash that carries a script of env/tpu/ and runs it."""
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
