"""What is kept of a job on the user's own machine: one JSON file, written before it is sent."""

import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from labproof import places
from labproof.errors import LabproofError, unknown
from labproof.files import write_atomically
from labproof.sites.jobs.script import job_name
from labproof.sites.profiles.site import Site
from labproof.sites.schedulers.common import TaskStatus

FORMAT = 1
NO_JOBS = "There are no jobs yet. Start one with `labproof run LAB --site SITE`."
_NAMES_SUGGESTED = 20


@dataclass(frozen=True)
class Sweep:
    """A parameter, and the value that it has in each task of a job."""

    name: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    """The record of one job. Its fields are the keys of the stored file."""

    name: str
    site: str  # as `find_site` takes it
    folder: str  # at the site
    made: str  # in UTC, as ISO 8601 writes it
    seconds: int  # its time limit
    tasks: int = 1
    out: str = ""  # where its results belong on this machine
    sweep: Sweep | None = None
    fingerprint: str = ""  # equal for the same command
    id: str = ""  # the scheduler's
    cancelled: bool = False
    fetched: bool = False
    endings: tuple[TaskStatus, ...] = ()  # of each task, once all are over
    gpus: int = 0  # that each task asked for

    @classmethod
    def new(cls, site: Site, title: str, tasks: int = 1) -> Self:
        """Return an unsaved record, named after the title with a random ending."""
        name = f"{job_name(title)}-{secrets.token_hex(3)}"
        return cls(
            name=name,
            site=site.spec,
            folder=f"{site.home}/jobs/{name}",
            made=datetime.now(UTC).isoformat(),
            seconds=site.resources.time,
            tasks=tasks,
            gpus=site.resources.gpus,
        )

    @property
    def path(self) -> Path:
        return places.job_records() / f"{self.name}.json"

    def is_called(self, name: str) -> bool:
        """Return whether this is its name or its id, with or without the server that PBS adds."""
        number, _, _server = self.id.partition(".")
        return name != "" and name in (self.name, self.id, number)

    def save(self) -> Self:
        """Write the record, and return it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        stored = {"format": FORMAT} | _JOB.dump_python(self)
        write_atomically(self.path, json.dumps(stored, indent=1))
        return self


_JOB = TypeAdapter(Job)


def read_job(path: Path) -> Job:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise LabproofError(f"{path} is from a newer labproof. Upgrade labproof.")
        return _JOB.validate_python(stored)
    except (ValueError, LookupError, TypeError) as error:
        raise LabproofError(f"The job record {path} is damaged. Move it away.") from error


def all_jobs() -> list[Job]:
    """Return the record of every job, oldest first."""
    jobs = [read_job(path) for path in places.job_records().glob("*.json")]
    return sorted(jobs, key=lambda job: job.made)


def open_job_with(*fingerprints: str) -> Job | None:
    """Return the oldest job with such a fingerprint that is neither fetched nor cancelled."""
    for job in all_jobs():
        if job.fingerprint in fingerprints and not job.fetched and not job.cancelled:
            return job
    return None


def find_job(name: str | None) -> Job:
    """Return the newest job with this name or id, or for None the newest of all."""
    jobs = all_jobs()
    if not jobs:
        raise LabproofError(NO_JOBS)
    if name is None:
        return jobs[-1]
    for job in reversed(jobs):
        if job.is_called(name):
            return job
    raise unknown("job", name, [job.name for job in jobs[-_NAMES_SUGGESTED:]])
