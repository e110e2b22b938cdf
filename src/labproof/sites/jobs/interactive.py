"""A shell or a JupyterLab on a compute node."""

import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from pydantic import BaseModel

from labproof.errors import LabproofError
from labproof.sites.jobs.control import Control
from labproof.sites.jobs.record import Job
from labproof.sites.jobs.script import allocation_of, job_script
from labproof.sites.remote import Remote, script_for, unpacking
from labproof.sites.schedulers import scheduler_of
from labproof.system.ports import free_port

# Any of these will do, since Jupyter moves on from a port that is taken.
_JUPYTER_PORTS = range(20000, 30000)


class _Server(BaseModel):
    """What a running Jupyter writes about itself in its runtime folder."""

    hostname: str
    port: int
    token: str


def node_shell(remote: Remote) -> int:
    """Run an interactive job, which ends with its shell, and return its exit status."""
    site = remote.site
    scheduler = scheduler_of(site)
    options = " ".join(scheduler.resource_options(site))
    command = scheduler.commands["interactive"].format(options=options)
    script = script_for(
        site, "shell.sh.j2", command=command, allocation=allocation_of(site, interactive=True)
    )
    # The script goes in a file, because standard input is the user's keyboard.
    name = f"shell-{secrets.token_hex(3)}.sh"
    upload = script_for(site, "upload.sh.j2", unpacking=unpacking({name: script.encode()}))
    folder = remote.ask(upload)["folder"].decode().strip()
    return subprocess.call(remote.bash(f"{folder}/{name}", tty=sys.stdin.isatty()))


def node_lab(
    remote: Remote, on_change: Callable[[str], None], on_ready: Callable[[str], None]
) -> None:
    """Run JupyterLab in a job, until the job ends. Leaving in any other way cancels the job.

    `on_change` gets a sentence whenever the job's state changes, and `on_ready` Jupyter's URL.
    """
    job = Job.new(remote.site, "jupyterlab")
    port = secrets.choice(_JUPYTER_PORTS)
    control = Control(job, remote)
    allocation = allocation_of(remote.site, interactive=True)
    script = job_script(remote.site, "jupyter.sh.j2", job.name, port=port, allocation=allocation)
    control.submit(script, files={})
    server = None
    with ExitStack() as undo:
        undo.callback(control.abandon)
        for _ in control.watch_and_tell(lambda words: on_change(f"Job {job.name} is {words}.")):
            if server is None:
                server = _listening_server(control)
                if server is not None:
                    address = undo.enter_context(_reachable_address(remote, server))
                    on_ready(f"http://{address}/lab?token={server.token}")
    if server is None:
        raise LabproofError(f"JupyterLab never started. See `labproof jobs logs {job.name}`.")


def _listening_server(control: Control) -> _Server | None:
    """Return the job's Jupyter server, or None if it does not listen yet."""
    remote = control.remote
    reply = remote.run(script_for(remote.site, "jupyter_server.sh.j2", job=control.job))
    if reply.status != 0:
        return None
    return _Server.model_validate_json(reply.text)


@contextmanager
def _reachable_address(remote: Remote, server: _Server) -> Iterator[str]:
    """Yield a HOST:PORT that leads from this machine to the server, through ssh if need be."""
    address = f"{server.hostname}:{server.port}"
    if not remote.ssh.hops:
        yield address
        return
    port = free_port()
    with remote.ssh.forwarding(port, address):
        yield f"127.0.0.1:{port}"
