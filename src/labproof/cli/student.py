"""Commands for doing the labs."""

import os
import sys
from pathlib import Path

import click

from labproof.errors import LabproofError


@click.command()
@click.argument("lab")
@click.option(
    "-p", "--parameter", "given", nargs=2, multiple=True, metavar="NAME VALUE", help="Set one."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="labproof-out",
    show_default=True,
    help="Where to leave the notebook and proof.txt.",
)
def run(lab: str, given: tuple[tuple[str, str], ...], out: Path) -> None:
    """Run LAB, a lab's name or a notebook's path, through papermill."""
    from labproof.sites import runner

    notebook = runner.find_notebook(lab)
    result = runner.run_lab(notebook, runner.checked_parameters(notebook, given), out)
    if result.failure:
        click.echo(f"Error: {result.failure}\nWhat ran is in {result.notebook}.", err=True)
        sys.exit(result.status)
    for warning in result.warnings:
        click.echo(warning, err=True)
    if result.proof:
        click.echo(result.proof)
    proof = f"the proof in {out / runner.PROOF_FILE}" if result.proof else "it printed no proof"
    click.echo(f"The notebook is in {result.notebook}, and {proof}.", err=True)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="[DIR] [JUPYTERLAB OPTIONS]")
def lab(arguments: tuple[str, ...]) -> None:
    """Open JupyterLab on the labs and homework, in DIR (default: labproof-work)."""
    from labproof.course.workspace import fill_workspace

    options = list(arguments)
    named = options and not options[0].startswith("-")
    folder = Path(options.pop(0) if named else "labproof-work")
    fill_workspace(folder)
    os.chdir(folder)
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *options])


@click.command()
@click.argument("lab", required=False)
@click.option("--revision", help="Another revision of LAB's model than the pinned one.")
def download(lab: str | None, revision: str | None) -> None:
    """Put the models of LAB, or of all labs, in the cache without loading them."""
    from labproof.labs import all_labs, find_lab

    if revision and not lab:
        raise LabproofError("A revision belongs to one model. Name its lab too.")
    labs = [find_lab(lab)] if lab else all_labs().values()
    for model in {each.model for each in labs if each.model}:
        click.echo(f"{model.repo}: {(model.at(revision) if revision else model).fetch()}")


@click.command()
def doctor() -> None:
    """Say what works here, and the fix for what does not. Exits 1 if a lab cannot run."""
    from labproof.autograde.kernels.pool import isolation_problem
    from labproof.labs.shared.machine import Finding, examine

    findings = examine()
    problem = isolation_problem()
    fix = "only graders need it: see Isolation in course/grading.md" if problem else ""
    findings.append(Finding("isolated grading", problem or "works", fix))
    click.echo("\n".join(map(str, findings)))
    sys.exit(1 if any(finding.blocks_labs for finding in findings) else 0)


COMMANDS = [run, lab, download, doctor]
