"""How each of several jobs stands, at whichever sites can be reached."""

from collections.abc import Iterable
from dataclasses import dataclass

from labproof.errors import LabproofError
from labproof.sites.jobs.control import Control
from labproof.sites.jobs.record import Job
from labproof.sites.schedulers.common import TaskState, TaskStatus


@dataclass(frozen=True)
class JobStanding:
    job: Job
    statuses: tuple[TaskStatus, ...]  # of each task, or one that says why the site is out of reach


def survey(jobs: Iterable[Job]) -> list[JobStanding]:
    """Return how each job stands. No site is asked about a job that is over."""
    standings = []
    # A site is not tried again after it has failed, since failed logins can lock an account.
    unreachable: dict[str, TaskStatus] = {}
    for job in jobs:
        if job.endings:
            standing = JobStanding(job, job.endings)
        elif job.site in unreachable:
            standing = JobStanding(job, (unreachable[job.site],))
        else:
            try:
                standing = _ask_site(job)
            except (LabproofError, OSError) as error:
                unreachable[job.site] = TaskStatus(TaskState.UNKNOWN, str(error))
                standing = JobStanding(job, (unreachable[job.site],))
        standings.append(standing)
    return standings


def _ask_site(job: Job) -> JobStanding:
    control = Control(job)
    statuses = control.look()
    return JobStanding(control.job, statuses)  # looking may have found the job's id
