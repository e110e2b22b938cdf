"""`labproof doctor`."""

import platform
import sys
from collections.abc import Iterable
from contextlib import closing
from importlib.metadata import version
from typing import TYPE_CHECKING

import click

from labproof.cli.hangup import hangup_as_interrupt
from labproof.errors import LabproofError
from labproof.system.machine import Finding

if TYPE_CHECKING:
    from labproof.sites.profiles.site import Site


@click.command()
@click.option("--site", metavar="SITE", help="Test the way to a site instead of this machine.")
@click.option("--job", is_flag=True, help="Also send a short job to each kind of the site's nodes.")
@click.option("--in-job", is_flag=True, hidden=True)  # what such a job runs
def doctor(site: str | None, job: bool, in_job: bool) -> None:
    """Say what works here, and the fix for what does not. Exits 1 if a lab cannot run."""
    from labproof.sites.profiles.site import find_site

    if in_job:
        _print_for_the_sender()
        return
    place = find_site(site or "local")
    if place.profile.scheduler != "none":
        findings = _show_site(place, with_jobs=job)
    elif job:
        raise LabproofError("--job needs a cluster. Name one with --site, such as practice.")
    else:
        findings = _show(_examine_here())
    sys.exit(1 if any(finding.blocks_labs for finding in findings) else 0)


def _examine_here() -> list[Finding]:
    from labproof.autograde.kernels.pool import sandbox_problems
    from labproof.labs.doctor import examine

    problems = sandbox_problems()
    problem = problems.isolation
    if problems.call_filter:
        problem = f"works, but system calls are not filtered: {problems.call_filter}"
    fix = "only graders need it: see Isolation in course/grading.md" if problem else ""
    return [*examine(), Finding("isolated grading", problem or "works", fix)]


def _show_site(site: "Site", with_jobs: bool) -> list[Finding]:
    from labproof.cli.job_report import INTERRUPTED, note
    from labproof.labs import all_labs
    from labproof.sites.checkup import allows_jobs, examine_site
    from labproof.sites.kit_wheel import fingerprint, kit_files
    from labproof.sites.node_checkup import examine_nodes

    if with_jobs:
        kit = f"labproof {version('labproof')} ({fingerprint(kit_files())})"
        click.echo(f"{kit}, Python {platform.python_version()}, {platform.platform()}")
    labs_with_a_model = [name for name, lab in all_labs().items() if lab.model]
    findings = _show(examine_site(site, labs_with_a_model))
    if not with_jobs:
        return findings
    if not allows_jobs(findings):
        click.echo("No job was sent. Mend what fails above first.")
        return findings
    try:
        with hangup_as_interrupt(), closing(examine_nodes(site, tell=note)) as reports:
            for report in reports:
                click.echo(f"\n{report.heading}")
                findings += _show(report.findings)
    except KeyboardInterrupt:
        note("\nStopped. The jobs that were not over are cancelled.")
        sys.exit(INTERRUPTED)
    return findings


def _show(findings: Iterable[Finding]) -> list[Finding]:
    shown = []
    for finding in findings:
        click.echo(str(finding))
        shown.append(finding)
    return shown


def _print_for_the_sender() -> None:
    from labproof.labs.doctor import examine_node
    from labproof.sites.node_checkup import FINDINGS

    click.echo(FINDINGS.dump_json(examine_node()))
