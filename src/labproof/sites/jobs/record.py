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
from labproof.sites.schedulers.common import Status

FORMAT = 1


@dataclass(frozen=True)
class Sweep:
    name: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    name: str
    site: str
    folder: str  # at the site
    made: str
    seconds: int  # its time limit
    tasks: int = 1
    out: str = ""  # where its results belong on this machine
    sweep: Sweep | None = None
    fingerprint: str = ""  # equal for the same command
    id: str = ""
    cancelled: bool = False
    fetched: bool = False
    endings: tuple[Status, ...] = ()  # of each task, once all are over

    @classmethod
    def new(cls, site: Site, title: str, tasks: int = 1) -> Self:
        name = f"{job_name(title)}-{secrets.token_hex(3)}"
        made = datetime.now(UTC).isoformat()
        return cls(name, site.spec, f"{site.home}/jobs/{name}", made, site.resources.time, tasks)

    @property
    def path(self) -> Path:
        return places.job_records() / f"{self.name}.json"

    def save(self) -> Self:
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
    """Oldest first."""
    return sorted(map(read_job, places.job_records().glob("*.json")), key=lambda job: job.made)


def find_job(name: str | None) -> Job:
    """By its name or the scheduler's id. With neither, the newest."""
    jobs = all_jobs()
    if not jobs:
        raise LabproofError("There are no jobs yet. Start one with `labproof run LAB --site SITE`.")
    for job in reversed(jobs):
        if name is None or (name and name in (job.name, job.id, job.id.partition(".")[0])):
            return job
    raise unknown("job", name or "", [job.name for job in jobs[-20:]])
