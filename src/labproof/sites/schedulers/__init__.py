"""PBS and Slurm, each as a table of commands and states."""

from labproof.errors import LabproofError
from labproof.sites.profiles.site import Site
from labproof.sites.schedulers.common import Scheduler
from labproof.sites.schedulers.pbs import PBS
from labproof.sites.schedulers.slurm import SLURM

SCHEDULERS = {"pbs": PBS, "slurm": SLURM}


def scheduler_of(site: Site) -> Scheduler:
    """Return the site's scheduler. Raise if it has none."""
    if site.profile.scheduler not in SCHEDULERS:
        raise LabproofError(f"Site {site.name} has no scheduler. Try site practice.")
    return SCHEDULERS[site.profile.scheduler]
