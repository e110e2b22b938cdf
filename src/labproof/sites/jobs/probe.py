"""A short job that only looks around on a compute node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from labproof import kit
from labproof.sites.jobs.control import Control
from labproof.sites.jobs.record import Job, open_job_with
from labproof.sites.jobs.script import job_script
from labproof.sites.profiles.site import Site
from labproof.sites.remote import Remote
from labproof.system.allocation import SITE_VARIABLE

_LONGEST_SECONDS = 600  # importing PyTorch from a busy shared disk can take minutes


@dataclass(frozen=True)
class NodeFacts:
    """What the job wrote. A fact that it did not reach is empty."""

    node: str
    driver: str  # the version of NVIDIA's
    driver_error: str
    devices: tuple[str, ...]  # as nvidia-smi lists them
    cuda_builds: tuple[str, ...]  # the CUDA versions of PyTorch that run there, the best first
    python: str
    findings: str  # the JSON that labproof printed there
    findings_error: str
    logs: str | None  # None if no log reached the login node


def send_probe(site: Site, *, with_labproof: bool) -> Control:
    """Send the job to the site's chosen kind of node.

    Without labproof it asks only for the driver, and an earlier job that nobody waited for will do.
    """
    seconds = min(site.resources.time, _LONGEST_SECONDS)
    site = site.asking(time=f"{seconds}s")
    title = "doctor" if with_labproof else "driver"
    fingerprint = f"{title} of {site.spec_with_kind}"
    job = None if with_labproof else open_job_with(fingerprint)
    if job is None:
        job = replace(Job.new(site, f"{title}-{site.kind}"), fingerprint=fingerprint)
    control = Control(job, Remote(site))
    if not job.id:
        script = job_script(
            site, "probe.sh.j2", job.name, with_labproof=with_labproof, site_variable=SITE_VARIABLE
        )
        tools = {"tools.sh": (kit.ENV / "tools.sh").read_bytes()}
        control.submit(script, tools, needs_labproof=False)
    return control


def read_probe(control: Control) -> NodeFacts:
    """Return what a probe that is over has found. It is then not picked up again."""
    files = control.download().files
    control.mark_fetched()
    logs = [_text(files, name) for name in sorted(files) if name.startswith("logs/")]
    first_driver, _, _ = _text(files, "out/driver").partition("\n")  # it is given for each GPU
    return NodeFacts(
        node=_text(files, "out/node"),
        driver=first_driver,
        driver_error=_text(files, "out/driver-error"),
        devices=tuple(_text(files, "out/devices").splitlines()),
        cuda_builds=tuple(_text(files, "out/cuda-builds").split()),
        python=_text(files, "out/python"),
        findings=_text(files, "out/findings"),
        findings_error=_text(files, "out/findings-error"),
        logs="\n".join(logs).strip() if logs else None,
    )


def _text(files: Mapping[str, bytes], name: str) -> str:
    return files.get(name, b"").decode(errors="replace").strip()
