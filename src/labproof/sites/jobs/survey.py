"""How each of several jobs stands, at whichever sites can be reached."""

from collections.abc import Iterable
from dataclasses import dataclass

from labproof.errors import LabproofError
from labproof.sites.jobs.control import Control
from labproof.sites.jobs.record import Job
from labproof.sites.schedulers.common import Status, TaskState


@dataclass(frozen=True)
class Standing:
    job: Job
    statuses: tuple[Status, ...]  # of each task, or one that says why the site is out of reach


def survey(jobs: Iterable[Job]) -> list[Standing]:
    """Return how each job stands. No site is asked about a job that is over."""
    standings = []
    # A site is not tried again after it has failed, since failed logins can lock an account.
    unreachable: dict[str, Status] = {}
    for job in jobs:
        if job.endings:
            standing = Standing(job, job.endings)
        elif job.site in unreachable:
            standing = Standing(job, (unreachable[job.site],))
        else:
            try:
                standing = _ask_site(job)
            except (LabproofError, OSError) as error:
                unreachable[job.site] = Status(TaskState.UNKNOWN, str(error))
                standing = Standing(job, (unreachable[job.site],))
        standings.append(standing)
    return standings


def _ask_site(job: Job) -> Standing:
    control = Control(job)
    statuses = control.look()
    return Standing(control.job, statuses)  # looking may have found the job's id
