"""`labproof jobs`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labproof.cli.options import FOLDER
from labproof.errors import LabproofError

if TYPE_CHECKING:
    from labproof.sites.jobs.control import Control
    from labproof.sites.jobs.survey import JobStanding

_RECENT_JOBS = 20
# The keys of a listed job that the table shows, with their headings.
_COLUMNS = {"job": "job", "site": "site", "id": "id", "made": "made (UTC)", "summary": "state"}
_job_argument = click.argument("job", required=False)


@click.group(invoke_without_command=True)
@click.pass_context
def jobs(context: click.Context) -> None:
    """The jobs that `run` started. JOB is a name or an id; left out, it is the newest."""
    if not context.invoked_subcommand:
        context.invoke(status)


@jobs.command()
@_job_argument
@click.option("--json", "as_json", is_flag=True)
def status(job: str | None, as_json: bool) -> None:
    """Say how JOB stands, or the last 20 jobs and any older one that is not fetched."""
    from labproof.cli.job_report import note
    from labproof.sites.jobs.record import NO_JOBS, all_jobs, find_job
    from labproof.sites.jobs.survey import survey

    known = [find_job(job)] if job else all_jobs()
    recent = known[-_RECENT_JOBS:]
    listed = [each for each in known if each in recent or not each.fetched]
    standings = survey(listed)
    if as_json:
        click.echo(json.dumps([_row(standing) for standing in standings], indent=1))
    elif standings:
        _print_list(standings)
        _print_advice(standings[-1])
    else:
        note(NO_JOBS)


@jobs.command()
@_job_argument
@click.option("--follow", "-f", is_flag=True, help="Go on until the job is over.")
def logs(job: str | None, follow: bool) -> None:
    """Print what JOB has printed."""
    from labproof.cli.job_report import note
    from labproof.sites.jobs.outcome import summary

    control = _control(job)
    current_log = ""

    def show(name: str, added: bytes) -> None:
        nonlocal current_log
        if name != current_log:
            note(f"==> {name} <==")
        current_log = name
        click.echo(added, nl=False)

    if follow:
        for latest in control.watch(show_log=show):
            statuses = latest
    else:
        statuses = control.look(show_log=show)
    note(f"Job {control.job.name}: {summary(statuses)}")


@jobs.command()
@_job_argument
@click.option("--out", type=FOLDER, help="Another folder than the one that `run` was given.")
@click.option("--wait", is_flag=True, help="Wait until the job is over.")
def fetch(job: str | None, out: Path | None, wait: bool) -> None:
    """Bring back JOB's notebook, proof and logs. Exits 1 unless it completed."""
    from labproof.cli.job_report import report, wait_and_report

    control = _control(job)
    if out is None:
        if not control.job.out:
            raise LabproofError(f"Job {control.job.name} is no lab. To get its logs, give --out.")
        out = Path(control.job.out)
    if wait:
        sys.exit(wait_and_report(control, out))
    sys.exit(report(control, control.look(), out))


@jobs.command()
@_job_argument
def hold(job: str | None) -> None:
    """Keep JOB in the queue until it is released."""
    control = _control(job)
    control.order("hold")
    _print_state(control)


@jobs.command()
@_job_argument
def release(job: str | None) -> None:
    """Let a held JOB start."""
    control = _control(job)
    control.order("release")
    _print_state(control)


@jobs.command()
@_job_argument
def cancel(job: str | None) -> None:
    """Stop JOB, or take it out of the queue."""
    control = _control(job)
    control.order("cancel")
    click.echo(f"Job {control.job.name}: cancelled")


def _control(name: str | None) -> "Control":
    from labproof.sites.jobs.control import Control
    from labproof.sites.jobs.record import find_job

    return Control(find_job(name))


def _print_state(control: "Control") -> None:
    from labproof.sites.jobs.outcome import summary

    click.echo(f"Job {control.job.name}: {summary(control.look())}")


def _row(standing: "JobStanding") -> dict[str, object]:
    """Return one job as `--json` lists it."""
    from labproof.sites.jobs.outcome import summary

    job = standing.job
    return {
        "job": job.name,
        "site": Path(job.site).stem,
        "id": job.id,
        "made": job.made[: len("YYYY-MM-DDTHH:MM:SS")],
        "states": [task.state for task in standing.statuses],
        "summary": summary(standing.statuses),
    }


def _print_list(standings: "list[JobStanding]") -> None:
    from labproof.cli.job_report import print_table

    table = [list(_COLUMNS.values())]
    for standing in standings:
        row = _row(standing)
        table.append([str(row[key]) for key in _COLUMNS])
    print_table(table)


def _print_advice(standing: "JobStanding") -> None:
    """Say what to do about each different way in which the job's tasks went wrong."""
    from labproof.cli.job_report import note
    from labproof.sites.jobs.outcome import advice
    from labproof.sites.schedulers.common import TaskState

    for task in dict.fromkeys(standing.statuses):
        if task.state.is_over and task.state is not TaskState.COMPLETED:
            note(advice(f"Job {standing.job.name}", task))
