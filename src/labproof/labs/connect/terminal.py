"""A shell at a site, for use from a notebook."""

import copy
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from labproof.errors import LabproofError
from labproof.proof.identity import Identity
from labproof.proof.logs.jobs import find_jobs
from labproof.sites.jobs.script import directives
from labproof.sites.practice import cluster
from labproof.sites.profiles.resources import Resources
from labproof.sites.profiles.site import Site, find_site
from labproof.sites.remote import Remote, script_for, unpacking
from labproof.sites.schedulers import SCHEDULERS, scheduler_of
from labproof.sites.schedulers.common import TaskState, TaskStatus
from labproof.sites.shell import quote, remote_path

__all__ = ["Terminal", "request_lines"]

# An accounting row has Slurm's words, whichever scheduler it comes from.
_STATE_WORDS = {
    TaskState.COMPLETED: "COMPLETED",
    TaskState.FAILED: "FAILED",
    TaskState.TIME_LIMIT: "TIMEOUT",
    TaskState.OUT_OF_MEMORY: "OUT_OF_MEMORY",
    TaskState.CANCELLED: "CANCELLED",
    TaskState.LOST: "NODE_FAIL",
}
_STATE_WORDS_OF_LOGGED_KILL = {"time limit": "TIMEOUT", "out of memory": "OUT_OF_MEMORY"}


class Terminal:
    """Runs commands in a new folder on the site's scratch, which holds `logs/` and `work.sh`."""

    def __init__(self, site: str, who: Identity) -> None:
        if site.strip().lower() == "auto":
            site = cluster.SITE
        self._site = find_site(site)
        self._scheduler = scheduler_of(self._site)
        self.scheduler = self._site.profile.scheduler
        self.is_practice = self._site.name == cluster.SITE
        if self.is_practice and cluster.borrow():
            print("The practice cluster is up, until this kernel stops.")
        self._remote = Remote(self._site)
        self.hops = self._remote.ssh.hops
        self.ssh_config = self._remote.ssh.config
        self._environment = script_for(self._site, "environment.sh.j2")
        self._work = self._work_script(who)
        self._asked_by_job: dict[str, Resources] = {}
        self._log_of_job: dict[str, str] = {}
        self._move_to_new_folder(self._site.home)

    def run(self, command: str, show: bool = True) -> str:
        """Run a shell command there and return its output. If it fails, that is an error."""
        return self._run_as(command, command, show)

    def write(self, name: str, text: str) -> None:
        """Write a file in the folder there."""
        self.run(unpacking({name: text.encode()}), show=False)

    @contextmanager
    def new_folder(self) -> Iterator["Terminal"]:
        """Yield a terminal in a folder that no earlier job has written to.

        If the block is interrupted or fails, the jobs that it has given to `submit` are cancelled.
        """
        inner = copy.copy(self)
        inner._move_to_new_folder(self._folder)
        try:
            yield inner
        except BaseException:
            cancel = self._scheduler.commands["cancel"]
            # Some have ended, or there are none. And the first error is the one to show.
            with suppress(LabproofError):
                inner.run(f"while IFS=';' read -r id _; do {cancel}; done <job-ids", show=False)
            raise

    def script(self, name: str, body: str, *options: str) -> str:
        """Return the script of a five-minute job that runs `body` and writes to logs/NAME.out.

        It asks for the site's own resources, and for the scheduler's `options` besides.
        """
        return self._script(self._site.asking(time="5m"), name, body, options)

    def submit(self, name: str, body: str, *options: str, memory: str | None = None) -> str:
        """Write such a script as NAME.sh, give it to qsub or sbatch, and return the job's id.

        `python` in its body is the course's. Nodes that come with fixed memory ignore `memory`.
        """
        asking = self._site.asking(time="5m", memory=None if self._site.resources.fixed else memory)
        script = self._script(asking, name, self._environment + body, options)
        writing = unpacking({f"{name}.sh": script.encode()})
        command = f"{self._scheduler.commands['submit']} {quote(f'{name}.sh')}"
        # The id is noted there, since an interrupt can come before the reply does.
        noting = f"{command} >>job-ids && tail -n 1 job-ids"
        job = _id_in(self._run_as(command, f"{writing}\n{noting}", show=False))
        print(f"$ {command}\n{job}")
        self._asked_by_job[job] = asking.resources
        self._log_of_job[job] = f"{self._folder}/logs/{name}.out"
        return job

    def wait(self, job: str, or_until_file: str = "") -> None:
        """Wait until the scheduler is done with a job, or until that file is in the folder.

        `job` is what qsub or sbatch printed.
        """
        while True:
            tasks = self._tasks_of(job)
            if tasks is not None and all(task.state.is_over for task in tasks.values()):
                return
            if or_until_file and or_until_file in self.run("ls", show=False).splitlines():
                return
            time.sleep(self._site.profile.poll_seconds / 2)

    def accounting(self, job: str) -> dict[str, str | int]:
        """Wait for a job from `submit` to end, and return its state and what it asked for.

        Where the scheduler keeps no history, the state is UNKNOWN unless the log tells of a kill.
        It is NODE_FAIL for a job that was preempted too.
        """
        self.wait(job)
        tasks = self._tasks_of(job)
        state = _STATE_WORDS.get(tasks[0].state) if tasks and 0 in tasks else None
        asked = self._asked_by_job[job]
        return {
            "state": state or self._state_in_log(job),
            "minutes": asked.time // 60,
            "memory_mb": asked.megabytes,
        }

    def log_in_again(self) -> None:
        """Close the shared connection and open a new one."""
        self._remote.ssh.close()
        self._remote.ssh.open()

    def _run_as(self, command: str, script: str, show: bool) -> str:
        """Run a script, which the student knows as `command`."""
        reply = self._remote.run(f"{self._enter_folder}\n{script}", repeatable=False)
        if show:
            print(f"$ {command}\n{reply.text}".strip())
        if reply.status != 0:
            raise LabproofError(f"`{command[:80]}` failed at {self._site.name}: {reply.text}")
        return reply.text

    def _move_to_new_folder(self, parent: str) -> None:
        self._folder = f"{parent}/connect-{secrets.token_hex(3)}"
        folder = remote_path(self._folder)
        self._enter_folder = f"mkdir -p {folder}/logs && cd {folder} || exit"
        self.write("work.sh", self._work)

    def _work_script(self, who: Identity) -> str:
        arguments = f"{quote(who.student)} {quote(who.course)} {quote(who.term)}"
        return f"{self._environment}python -m labproof.labs.connect {arguments}\n"

    def _script(self, asking: Site, name: str, body: str, options: tuple[str, ...]) -> str:
        if self.scheduler == "pbs":
            naming = [f"-N {name}", "-j oe", f"-o logs/{name}.out", "-m n"]
            commands = ['cd "$PBS_O_WORKDIR"', body]
        else:
            naming = [f"--job-name={name}", f"--output=logs/{name}.out"]
            commands = [body]
        resources = self._scheduler.resource_options(asking)
        header = directives(self._scheduler, [*naming, *resources, *options])
        return "\n".join(["#!/bin/bash", *header, *commands]) + "\n"

    def _state_in_log(self, job: str) -> str:
        last_lines = self._remote.run(f"tail -n 50 {remote_path(self._log_of_job[job])}").text
        for logged in find_jobs(last_lines):
            if logged.ended in _STATE_WORDS_OF_LOGGED_KILL:
                return _STATE_WORDS_OF_LOGGED_KILL[logged.ended]
        return "UNKNOWN"

    def _tasks_of(self, job: str) -> dict[int, TaskStatus] | None:
        ask_status = f"id={quote(_id_in(job))}\n{self._scheduler.commands['status']}"
        return self._scheduler.read_status(self._remote.run(ask_status).text)


def request_lines(scheduler: str, **resources: object) -> str:
    """Return the directives that ask `scheduler`, "pbs" or "slurm", for these resources."""
    site = replace(find_site(scheduler), resources=Resources.of(resources))
    options = SCHEDULERS[scheduler].resource_options(site)
    return "\n".join(directives(SCHEDULERS[scheduler], options))


def _id_in(printed: str) -> str:
    """Return the job's id from what qsub or sbatch printed."""
    last_word = printed.split()[-1]
    job_id, _, _cluster_name = last_word.partition(";")  # as `sbatch --parsable` may print it
    return job_id
