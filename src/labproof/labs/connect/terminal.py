"""A shell at a site, for use from a notebook."""

import atexit
import secrets
import time
from dataclasses import replace

from labproof.errors import LabproofError
from labproof.proof.identity import Identity
from labproof.sites.jobs.script import directives
from labproof.sites.practice import cluster
from labproof.sites.profiles.resources import Resources
from labproof.sites.profiles.site import find_site
from labproof.sites.remote import Remote, script_for, unpacking
from labproof.sites.schedulers import SCHEDULERS, scheduler_of
from labproof.sites.shell import quote, remote_path

__all__ = ["Terminal", "request_lines"]


class Terminal:
    """Runs commands in a new folder on the site's scratch, which holds `logs/` and `work.sh`."""

    def __init__(self, site: str, who: Identity) -> None:
        if site.strip().lower() == "auto":
            site = cluster.SITE
        self._site = find_site(site)
        self._scheduler = scheduler_of(self._site)
        self.scheduler = self._site.profile.scheduler
        self.is_practice = self._site.name == cluster.SITE
        if self.is_practice:
            _start_practice_cluster()
        self._remote = Remote(self._site)
        self.hops = self._remote.ssh.hops
        folder = remote_path(f"{self._site.home}/connect-{secrets.token_hex(3)}")
        self._enter_folder = f"mkdir -p {folder}/logs && cd {folder} || exit"
        self.write("work.sh", self._work_script(who))

    def run(self, command: str, show: bool = True) -> str:
        """Run a shell command there and return its output. If it fails, that is an error."""
        reply = self._remote.run(f"{self._enter_folder}\n{command}", repeatable=False)
        if show:
            print(f"$ {command}\n{reply.text}".strip())
        if reply.status != 0:
            raise LabproofError(f"`{command[:80]}` failed at {self._site.name}: {reply.text}")
        return reply.text

    def write(self, name: str, text: str) -> None:
        """Write a file in the folder there."""
        self.run(unpacking({name: text.encode()}), show=False)

    def script(self, name: str, body: str, *options: str) -> str:
        """Return the script of a five-minute job that runs `body` and writes to logs/NAME.out.

        It asks for the site's own resources, and for the scheduler's `options` besides.
        """
        if self.scheduler == "pbs":
            naming = [f"-N {name}", "-j oe", f"-o logs/{name}.out", "-m n"]
            commands = ['cd "$PBS_O_WORKDIR"', body]
        else:
            naming = [f"--job-name={name}", f"--output=logs/{name}.out"]
            commands = [body]
        resources = self._scheduler.resource_options(self._site.asking(time="5m"))
        header = directives(self._scheduler, [*naming, *resources, *options])
        return "\n".join(["#!/bin/bash", *header, *commands]) + "\n"

    def wait(self, job: str) -> None:
        """Wait until the scheduler is done with a job. `job` is what qsub or sbatch printed."""
        last_word = job.split()[-1]
        job_id, _, _cluster_name = last_word.partition(";")  # as `sbatch --parsable` may print it
        ask_status = f"id={quote(job_id)}\n{self._scheduler.commands['status']}"
        while True:
            tasks = self._scheduler.read_status(self._remote.run(ask_status).text)
            if tasks is not None and all(task.state.is_over for task in tasks.values()):
                return
            time.sleep(self._site.profile.poll_seconds / 2)

    def log_in_again(self) -> None:
        """Close the shared connection and open a new one."""
        self._remote.ssh.close()
        self._remote.ssh.open()

    def _work_script(self, who: Identity) -> str:
        environment = script_for(self._site, "environment.sh.j2")
        arguments = f"{quote(who.student)} {quote(who.course)} {quote(who.term)}"
        return f"{environment}python -m labproof.labs.connect {arguments}\n"


def request_lines(scheduler: str, **resources: object) -> str:
    """Return the directives that ask `scheduler`, "pbs" or "slurm", for these resources."""
    site = replace(find_site(scheduler), resources=Resources.of(resources))
    options = SCHEDULERS[scheduler].resource_options(site)
    return "\n".join(directives(SCHEDULERS[scheduler], options))


def _start_practice_cluster() -> None:
    """Start it for as long as this process lives. One that is already up is left to its owner."""
    started_here = cluster.up()
    if started_here:
        print("The practice cluster is up, until this kernel stops.")
        atexit.register(cluster.down)
