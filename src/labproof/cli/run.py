"""`labproof run`."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labproof.cli.options import FOLDER, resource_options
from labproof.errors import LabproofError
from labproof.system.garbage import seldom_collecting
from labproof.system.slow_imports import without_importing

if TYPE_CHECKING:
    from labproof.sites.jobs.lab_job import LabJob
    from labproof.sites.jobs.record import Sweep
    from labproof.sites.notebooks import LabNotebook
    from labproof.sites.parameters import Parameter
    from labproof.sites.runner import LabRun


@click.command()
@click.argument("lab")
@click.option(
    "-p", "--parameter", "given", nargs=2, multiple=True, metavar="NAME VALUE", help="Set one."
)
@click.option(
    "--out",
    type=FOLDER,
    default="labproof-out",
    show_default=True,
    help="Where to leave the notebook and proof.txt.",
)
@click.option("--site", default="local", metavar="SITE", help="Such as practice or della:mig.")
@click.option("--dry-run", is_flag=True, help="Print the job script, and run nothing.")
@click.option("--sweep", nargs=2, metavar="NAME V1,V2,...", help="Run once for each value.")
@click.option(
    "--send",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="A file to put in the job's folder.",
)
@click.option("--detach", is_flag=True, help="Submit the job, and do not wait for it.")
@click.option("--hold", is_flag=True, help="Submit it held, and do not wait for it.")
@resource_options
@seldom_collecting()
@without_importing("gcsfs")  # papermill would take 0.6 s to load it, for paths that are never used
def run(
    lab: str,
    given: tuple[tuple[str, str], ...],
    out: Path,
    site: str,
    dry_run: bool,
    sweep: tuple[str, str] | None,
    send: tuple[Path, ...],
    detach: bool,
    hold: bool,
    **resources: object,
) -> None:
    """Run LAB, a lab's name or a notebook's path, through papermill: here, or as a job.

    In your work folder, a lab's name means your own copy in labs/, as you last saved it.
    """
    from labproof.sites.jobs.lab_job import LabJob
    from labproof.sites.jobs.sweep import parse_sweep
    from labproof.sites.parameters import Parameter
    from labproof.sites.profiles.site import find_site

    notebook = _chosen_notebook(lab)
    chosen_site = find_site(site).asking(**resources)
    parameters = [Parameter(name, text) for name, text in given]
    swept = parse_sweep(*sweep) if sweep else None
    _check_parameters(notebook, parameters, swept)
    lab_job = LabJob(chosen_site, notebook.path, parameters, sweep=swept, send=send)

    if dry_run:
        _print_script(lab_job)
    elif chosen_site.profile.scheduler != "none":
        sys.exit(_run_as_job(lab_job, out, detach=detach, hold=hold))
    elif detach or hold or send or any(value is not None for value in resources.values()):
        raise LabproofError("That option is for a job. Name a site with --site.")
    else:
        if _copy_in_the_work_folder(lab):
            _say_which_notebook(lab_job)
        if swept:
            sys.exit(_sweep_here(notebook, parameters, swept, out))
        sys.exit(_run_here(notebook, parameters, out).status)


def _chosen_notebook(lab: str) -> "LabNotebook":
    from labproof.sites.notebooks import find_notebook, is_as_the_kits

    copy = _copy_in_the_work_folder(lab)
    if copy is None or is_as_the_kits(copy):
        return find_notebook(lab)
    return find_notebook(str(copy))


def _copy_in_the_work_folder(lab: str) -> Path | None:
    from labproof.sites.notebooks import students_copy
    from labproof.sites.report import REPORT_VARIABLE

    # The sender of a job has chosen already, and the job's folder may lie in some work folder.
    if REPORT_VARIABLE in os.environ:
        return None
    return students_copy(lab, Path.cwd())


def _say_which_notebook(lab_job: "LabJob", was_sent_before: bool = False) -> None:
    from labproof.cli.job_report import note
    from labproof.lesson.form import typed_in_boxes

    path = lab_job.notebook
    copy = _copy_in_the_work_folder(path.stem)
    if lab_job.is_in_the_kit:
        why = ", as your saved copy has no edits" if copy else ""
        note(f"This runs the kit's own {path.name}{why}.")
    else:
        when = "it was when first sent" if was_sent_before else "it was last saved"
        note(f"This runs your {os.path.relpath(path)}, as {when}.")
    given = {parameter.name for parameter in lab_job.parameters}
    typed = typed_in_boxes(copy.parent, path.stem) if copy else []
    if options := [f"-p {name} TEXT" for name in typed if name not in given]:
        note(f"What you typed in the lab's boxes is not used. Give it with {' '.join(options)}.")


def _check_parameters(
    notebook: "LabNotebook", parameters: "Sequence[Parameter]", sweep: "Sweep | None"
) -> None:
    """Raise before anything runs if the notebook would refuse a name or a value."""
    from labproof.sites.parameters import Parameter, typed_values

    to_check = list(parameters)
    if sweep:
        to_check += [Parameter(sweep.name, value) for value in sweep.values]
    typed_values(notebook.parameter_types, to_check)


def _print_script(lab_job: "LabJob") -> None:
    from labproof.cli.job_report import note

    site = lab_job.site
    click.echo(replace(lab_job, site=site.with_blanks()).script(), nl=False)
    if not lab_job.is_in_the_kit:
        path = os.path.relpath(lab_job.notebook)
        note(f"The script runs your {path}, which must be in the folder that you submit it from.")
    if site.missing:
        note(f"The script has blanks. {site.ask_for(site.missing)}")


def _run_as_job(lab_job: "LabJob", out: Path, *, detach: bool, hold: bool) -> int:
    """Submit the job, wait for it unless told not to, and return the exit status."""
    from labproof.cli.job_report import note, wait_and_report

    sent = lab_job.submit(out, hold)
    job = sent.control.job
    how = "This command had already been sent" if sent.was_sent_before else "Submitted"
    note(f"{how} to {lab_job.site.name} as job {job.name} (id {job.id}).")
    _say_which_notebook(lab_job, sent.was_sent_before)
    if not (detach or hold):
        return wait_and_report(sent.control, out)
    click.echo(job.name)
    next_command = "release" if hold else "fetch --wait"
    note(f"Next: labproof jobs {next_command} {job.name}")
    return 0


def _run_here(
    notebook: "LabNotebook", parameters: "Sequence[Parameter]", out: Path, show_proof: bool = True
) -> "LabRun":
    """Run the lab on this machine, tell the user how it went, and return the run."""
    from labproof.cli.job_report import note
    from labproof.sites.kept_proofs import keep_proof
    from labproof.sites.parameters import typed_values
    from labproof.sites.report import REPORT_VARIABLE, write_report
    from labproof.sites.results import PROOF_FILE
    from labproof.sites.runner import run_lab

    # It is taken away, or a cell that runs another lab would report in this one's place.
    report_file = os.environ.pop(REPORT_VARIABLE, None)
    result = run_lab(notebook, typed_values(notebook.parameter_types, parameters), out)
    if report_file:
        write_report(result.report, Path(report_file))

    if result.failure:
        note(f"Error: {result.failure}")
        if result.has_begun:
            note(f"What ran is in {result.notebook}.")
        return result
    for warning in result.warnings:
        note(warning)
    if result.proof and show_proof:
        click.echo(result.proof)
        if not report_file:  # in a job, that is left to whoever fetches it
            keep_proof(out)
    proof = f"the proof in {out / PROOF_FILE}" if result.proof else "it printed no proof"
    note(f"The notebook is in {result.notebook}, and {proof}.")
    return result


def _sweep_here(
    notebook: "LabNotebook", parameters: "Sequence[Parameter]", sweep: "Sweep", out: Path
) -> int:
    """Run the lab for each value in turn, print the table, and return the exit status."""
    from labproof.cli.job_report import print_sweep
    from labproof.sites.engine import SIGNALLED_STATUS
    from labproof.sites.parameters import Parameter
    from labproof.sites.schedulers.common import TaskState

    states = []
    for task, value in enumerate(sweep.values):
        with_value = [*parameters, Parameter(sweep.name, value)]
        result = _run_here(notebook, with_value, out / str(task), show_proof=False)
        if result.status > SIGNALLED_STATUS:
            return result.status
        states.append(TaskState.FAILED if result.failure else TaskState.COMPLETED)
    print_sweep(sweep, states, out)
    return 1 if TaskState.FAILED in states else 0
