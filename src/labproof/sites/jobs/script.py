"""Job scripts, from the templates."""

import re

from labproof.errors import LabproofError
from labproof.sites.profiles.site import Site
from labproof.sites.remote import script_for
from labproof.sites.schedulers import SCHEDULERS
from labproof.sites.schedulers.common import Scheduler
from labproof.sites.shell import quote
from labproof.system.allocation import GPUS_VARIABLE, GROQ_VARIABLE, MEMORY_VARIABLE, SITE_VARIABLE

MAX_TASKS = 1000  # Slurm's default limit for an array is 1,001
_LONGEST_NAME = 40


def job_name(title: str) -> str:
    """Return the title as a name that both schedulers accept."""
    hyphenated = re.sub(r"[^A-Za-z0-9]+", "-", title)
    return hyphenated[:_LONGEST_NAME].strip("-") or "job"


def job_script(site: Site, template: str, name: str, tasks: int = 1, **values: object) -> str:
    """Fill in a template that extends job.sh.j2, under the directives for this site."""
    if tasks > MAX_TASKS:
        raise LabproofError(f"A job can have {MAX_TASKS:,} tasks, not {tasks:,}. Split it.")
    scheduler = SCHEDULERS.get(site.profile.scheduler)
    lines = []
    if scheduler:
        options = [
            scheduler.name_option.format(name=name),
            *scheduler.resource_options(site),
            *scheduler.batch_options(site, tasks),
        ]
        lines = directives(scheduler, options)
    values = {"allocation": allocation_of(site)} | values
    return script_for(site, template, scheduler=scheduler, directives=lines, **values)


def allocation_of(site: Site, interactive: bool = False) -> str:
    """Return the NAME=VALUE words that tell a job's programs what the job has asked for."""
    resources = site.resources
    is_pbs = site.profile.scheduler == "pbs"  # Slurm tells a job its memory by itself
    # sbatch, typed in an interactive job, would pass our number on. Slurm's own serves there.
    gpus = 0 if interactive and not is_pbs else site.real_gpus
    numbers = {
        GPUS_VARIABLE: gpus,
        GROQ_VARIABLE: int(resources.has_groq_cards),
        MEMORY_VARIABLE: resources.megabytes if is_pbs else 0,
    }
    words = [f"{name}={number}" for name, number in numbers.items() if number]
    if site.real_gpus or resources.has_groq_cards:
        words.append(f"{SITE_VARIABLE}={quote(site.spec_with_kind)}")
    return " ".join(words)


def directives(scheduler: Scheduler, options: list[str]) -> list[str]:
    """Return the lines that give these options at the top of a job script."""
    return [f"{scheduler.directive} {option}" for option in options]
