"""Telling the user how a job goes and what came of it."""

import re
from collections.abc import Sequence
from pathlib import Path

import click

from labproof.errors import LabproofError
from labproof.sites.jobs.control import MAX_FILE_MB, Control
from labproof.sites.jobs.fetch import fetch
from labproof.sites.jobs.outcome import advice, all_over, summary
from labproof.sites.jobs.record import Job, Sweep
from labproof.sites.jobs.sweep import PLOT_FILE, TABLE_FILE, gather
from labproof.sites.kept_proofs import keep_proof
from labproof.sites.results import PROOF_FILE
from labproof.sites.schedulers.common import TaskState, TaskStatus

INTERRUPTED = 130  # the exit status after Ctrl-C
_UNLIMITED_WIDTH = 10_000
_LACKS_A_PART_OF_THE_KIT = re.compile(r"(?:ImportError|ModuleNotFoundError): .*'labproof\.")


def note(message: str) -> None:
    """Print to standard error, which leaves standard output to the proof or the table."""
    click.echo(message, err=True)


def wait_and_report(control: Control, out: Path) -> int:
    """Tell of each change until the job is over, then report it. Return the exit status."""
    name = control.job.name
    later = f"Job {name} goes on. `labproof jobs fetch --wait {name}` picks it up again."
    try:
        for latest in control.watch_and_tell(lambda words: note(f"Job {name}: {words}")):
            statuses = latest
    except KeyboardInterrupt:
        note(f"\n{later} `labproof jobs cancel {name}` stops it.")
        return INTERRUPTED
    except LabproofError as error:
        raise LabproofError(f"{error}\n{later}") from error
    return report(control, statuses, out)


def report(control: Control, statuses: Sequence[TaskStatus], out: Path) -> int:
    """Fetch what there is, and say what came of the job. Return 0 if it completed, or else 1."""
    job = control.job
    fetched = fetch(control, out)
    for name in fetched.too_large:
        note(f"{name} is over {MAX_FILE_MB} MB and stays in {job.folder}. Copy it with scp.")
    if not all_over(statuses):
        note(f"Job {job.name} is not over: {summary(statuses)}. What there is so far is in {out}.")
        return 1
    control.mark_fetched()
    for warning in fetched.warnings:
        note(warning)
    if job.sweep:
        print_sweep(job.sweep, [status.state for status in statuses], out)
    elif (out / PROOF_FILE).exists():
        click.echo((out / PROOF_FILE).read_text(encoding="utf-8"), nl=False)
        keep_proof(out)
    errors = _errors(job, statuses)
    for error in errors:
        note(f"Error: {error}")
    note(f"What the job wrote is in {out}, and its logs in {out / 'logs'}.")
    return 1 if errors else 0


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows in columns. The first row is the heading."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    heading, *body = rows
    table = Table(*heading, box=None, pad_edge=False)
    for row in body:
        cells = [Text(cell) for cell in row]  # as Text, so that brackets are no markup
        table.add_row(*cells)
    console = Console()
    if not console.is_terminal:  # in a pipe, each row keeps to one line
        console = Console(width=_UNLIMITED_WIDTH)
    console.print(table)


def print_sweep(sweep: Sweep, states: Sequence[TaskState], out: Path) -> None:
    """Write a sweep's table and plot, print the table, and say where both are."""
    print_table(gather(sweep, states, out))
    if (out / PLOT_FILE).exists():
        note(f"The table is in {out / TABLE_FILE}, and the plot in {out / PLOT_FILE}.")
    else:
        note(f"The table is in {out / TABLE_FILE}.")


def _errors(job: Job, statuses: Sequence[TaskStatus]) -> list[str]:
    """Return a message for each task that did not complete."""
    errors = []
    for task, status in enumerate(statuses):
        if status.state is not TaskState.COMPLETED:
            subject = f"Task {task} of job {job.name}" if job.tasks > 1 else f"Job {job.name}"
            error = advice(subject, status)
            if _LACKS_A_PART_OF_THE_KIT.search(status.detail):
                error += f" The site's labproof may be older: run `labproof prepare {job.site}`."
            errors.append(error)
    return errors
