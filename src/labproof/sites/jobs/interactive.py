"""A shell or a JupyterLab on a compute node."""

import json
import secrets
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack

from labproof.errors import LabproofError
from labproof.sites.jobs.control import Control
from labproof.sites.jobs.outcome import summary
from labproof.sites.jobs.record import Job
from labproof.sites.jobs.script import job_script
from labproof.sites.remote import Remote, script_for, unpacking
from labproof.sites.schedulers import scheduler_of
from labproof.sites.shell import remote_path
from labproof.system.ports import free_port


def node_shell(remote: Remote) -> int:
    """An interactive job. It ends with its shell."""
    site, scheduler = remote.site, scheduler_of(remote.site)
    options = scheduler.resource_options(site)
    command = scheduler.commands["interactive"].format(options=" ".join(options))
    script = script_for(site, "shell.sh.j2", command=command)
    # In a file, because standard input is the user's keyboard.
    name, home = f"shell-{secrets.token_hex(3)}.sh", remote_path(site.home)
    upload = unpacking({name: script.encode()})
    folder = remote.ask(f"set -e\nmkdir -p {home}\ncd {home}\n{upload}\npwd | send in")["in"]
    path = f"{folder.decode().strip()}/{name}"
    return subprocess.call(remote.bash(path, tty=sys.stdin.isatty()))


def node_lab(remote: Remote, say: Callable[[str], None], opened: Callable[[str], None]) -> None:
    """Runs until the job ends. Any other way out cancels it."""
    job = Job.new(remote.site, "jupyterlab")
    port = 20000 + secrets.randbelow(10000)  # Jupyter moves on from a port that is taken
    script = job_script(remote.site, "jupyter.sh.j2", job.name, port=port)
    control, url, said = Control(job, remote), "", ""
    control.submit(script, {})
    with ExitStack() as undo:
        undo.callback(control.abandon)
        for statuses in control.watch():
            if said != (said := summary(statuses)):
                say(f"Job {job.name} is {said}.")
            if not url and (server := _server(control)):
                opened(url := _reach(remote, server, undo))
    if not url:
        raise LabproofError(f"JupyterLab never started. See `labproof jobs logs {job.name}`.")


def _server(control: Control) -> dict[str, str]:
    """Jupyter writes this page once it listens."""
    script = f"cd {remote_path(control.job.folder)}/runtime && ls jpserver-*-open.html >/dev/null"
    reply = control.remote.run(f"{script} && cat jpserver-*.json")
    return {} if reply.status else dict(json.loads(reply.text))


def _reach(remote: Remote, server: dict[str, str], undo: ExitStack) -> str:
    address = f"{server['hostname']}:{server['port']}"
    if remote.ssh.hops:
        port = free_port()
        remote.ssh.forward(port, address)
        undo.callback(remote.ssh.forward, port, address, cancel=True)
        address = f"127.0.0.1:{port}"
    return f"http://{address}/lab?token={server['token']}"
