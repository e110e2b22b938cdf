"""`labproof doctor --site SITE --job`: what a job finds on each kind of node."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from labproof.errors import LabproofError
from labproof.sites.jobs.control import Control, Refused
from labproof.sites.jobs.outcome import summary
from labproof.sites.jobs.probe import NodeFacts, read_probe, send_probe
from labproof.sites.profiles.site import Site
from labproof.sites.schedulers import scheduler_of
from labproof.sites.schedulers.common import TaskState, TaskStatus
from labproof.system.machine import Finding

FINDINGS = TypeAdapter(list[Finding])
_ERROR_CHARACTERS_SHOWN = 300


@dataclass(frozen=True)
class NodeReport:
    """What the job for one kind of node asked for, and what it found."""

    heading: str
    findings: Sequence[Finding]


def examine_nodes(site: Site, tell: Callable[[str], None]) -> Generator[NodeReport]:
    """Send a job to the kind that was named, or to each kind, and yield a report as each ends.

    Leaving early cancels the jobs that are not over.
    """
    kinds = [site.kind] if site.kind else list(site.kinds) or [""]
    waiting: list[Control] = []
    try:
        for kind in kinds:
            try:
                waiting.append(send_probe(site.on(kind), with_labproof=True))
            except Refused as refusal:
                fix = "correct this kind in the profile, or your account (`labproof connect`)"
                finding = Finding("job", f"refused: {refusal.reason}", fix, blocks_labs=True)
                yield NodeReport(_heading(site.on(kind)), [finding])
        if waiting:
            names = ", ".join(control.job.name for control in waiting)
            tell(f"Waiting for {names}. Ctrl-C cancels what is not over.")
        yield from _reports_as_jobs_end(waiting, site.profile.poll_seconds, tell)
    finally:
        _cancel(waiting)


def _reports_as_jobs_end(
    waiting: list[Control], poll_seconds: int, tell: Callable[[str], None]
) -> Iterator[NodeReport]:
    """Take each job out of `waiting` when it is over. Until then, tell why it does not run."""
    told = set()
    while waiting:
        for control in list(waiting):
            statuses = control.look(wait=poll_seconds if control is waiting[-1] else 0)
            (status,) = statuses
            if status.state.is_over:
                waiting.remove(control)
                findings = list(_findings(control, statuses, read_probe(control)))
                yield NodeReport(_heading(control.remote.site), findings)
            elif status.state is not TaskState.RUNNING and status.detail:
                news = f"Job {control.job.name}: {summary(statuses)}"
                if news not in told:
                    tell(news)
                told.add(news)


def _cancel(controls: list[Control]) -> None:
    for control in controls:
        with suppress(LabproofError):  # an error that brought us here says more
            control.abandon()
            control.mark_fetched()


def _heading(site: Site) -> str:
    name = f"{site.name}:{site.kind}" if site.kind else site.name
    return f"{name} ({' '.join(scheduler_of(site).resource_options(site))})"


def _findings(
    control: Control, statuses: Sequence[TaskStatus], facts: NodeFacts
) -> Iterator[Finding]:
    site = control.remote.site
    job = control.job
    if not facts.node:
        yield _job_that_found_nothing(site, f"{job.name} (id {job.id}): {summary(statuses)}", facts)
        return
    yield Finding("job", f"{job.name} (id {job.id}) ran on {facts.node}")
    yield Finding("shared disk", f"it read and wrote in {job.folder}, and its files arrived")
    yield _driver_finding(site, facts)
    if facts.driver:
        devices = "; ".join(" ".join(line.split()) for line in facts.devices)
        yield Finding("devices", devices or "nvidia-smi lists none")
    try:
        yield from FINDINGS.validate_json(facts.findings)
    except ValidationError:
        yield Finding("python3", facts.python)
        reason = _last_line(facts.findings_error) or summary(statuses)
        fix = f"run `labproof prepare {site.spec}`; its environment must lie on a shared disk"
        if statuses[0].state is TaskState.OUT_OF_MEMORY:
            fix = "give this kind more memory in the profile"
        yield Finding("environment", f"gave no report there ({reason})", fix, blocks_labs=True)


def _job_that_found_nothing(site: Site, ending: str, facts: NodeFacts) -> Finding:
    if facts.logs is None:
        fix = f"unless it was cancelled, these nodes may not see {site.scratch}: set `scratch`"
        return Finding("shared disk", f"no file came from job {ending}", fix, blocks_labs=True)
    state = f"{ending}; its log ends: {_last_line(facts.logs) or '(nothing)'}"
    fix = "try the profile's setup lines by hand on such a node, with `labproof connect --node`"
    return Finding("job", state, fix, blocks_labs=True)


def _driver_finding(site: Site, facts: NodeFacts) -> Finding:
    if facts.cuda_builds:
        versions = " or ".join(facts.cuda_builds)
        return Finding("driver", f"NVIDIA {facts.driver}, for builds with CUDA {versions}")
    if facts.driver:
        fix = "ask the site's staff for driver 580 or later"
        return Finding("driver", f"NVIDIA {facts.driver}, which no build of PyTorch suits", fix)
    if site.is_practice and site.resources.gpus:
        return Finding("driver", "none: the practice cluster's GPUs are made up")
    if site.resources.gpus:
        fix = "for NVIDIA's GPUs, show this to the site's staff"
        reason = _last_line(facts.driver_error)
        return Finding("driver", f"none found ({reason})", fix)
    return Finding("driver", "none, and this kind has no `gpus`")


def _last_line(text: str) -> str:
    """Return a program's last line, without the place in our script that bash puts first."""
    _, _, line = text.rpartition("\n")
    line = re.sub(r"^\S+: line \d+: ", "", line)
    return line[-_ERROR_CHARACTERS_SHOWN:]
