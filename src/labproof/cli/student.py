"""Commands for doing the labs."""

import sys
from pathlib import Path

import click

from labproof.errors import LabproofError
from labproof.system.packages import missing_package, python_problem


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="[DIR] [JUPYTERLAB OPTIONS]")
@click.option(
    "--exchange",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="LABPROOF_EXCHANGE",
    help="Your course's exchange folder, to fetch from and hand in to. It is remembered.",
)
def lab(arguments: tuple[str, ...], exchange: Path | None) -> None:
    """Open JupyterLab on the labs and homework, in DIR (default: labproof-work).

    If DIR is an instructor's course, nothing is copied into it.
    """
    from labproof.course.layout import is_course
    from labproof.student.server import serve
    from labproof.student.start_page import START_PAGE
    from labproof.student.workspace import DEFAULT_FOLDER, fill_workspace

    options = list(arguments)
    folder = Path(DEFAULT_FOLDER)
    if options and not options[0].startswith("-"):
        folder = Path(options.pop(0))
    if is_course(folder):
        serve(folder, "/lab", options)
    else:
        for note in fill_workspace(folder, exchange):
            click.echo(note, err=True)
        if missing := missing_package("torch") or python_problem():
            click.echo(f"Most labs cannot run here. {missing}", err=True)
        serve(folder, f"/lab/tree/{START_PAGE}", options)


@click.command()
@click.argument("student", required=False, metavar="[ID]")
def whoami(student: str | None) -> None:
    """Show your id in the course, or set it for this folder and those below."""
    from labproof import settings
    from labproof.student_id import ID_FILE, checked_id, find_id, store_id

    if student is not None:
        store_id(Path.cwd(), student)
    who = settings.whoami()
    click.echo(f"{who.student} in {settings.find_course(Path.cwd())}")
    if not settings.given_id(Path.cwd()):
        click.echo("That is your login name. `labproof whoami ID` sets another id.", err=True)
    elif student is not None and who.student != checked_id(student):
        click.echo(f"The variable {settings.STUDENT_VARIABLE} comes first. Unset it.", err=True)
    for file in sorted(Path().glob(f"*/{ID_FILE}")):
        if (other := find_id(file.parent)) != who.student:
            click.echo(f"In {file.parent} you are {other}. To change that, go there.", err=True)


@click.command()
@click.argument("assignment", metavar="ID")
@click.option("--student", default="", metavar="ID", help="If it is not what `whoami` shows.")
def pack(assignment: str, student: str) -> None:
    """Run homework ID's visible checks, show its proof's verdict, and make one file to upload.

    Exits 1 if the proof would not be accepted. The file is made all the same.
    """
    from labproof.student.hand_in import pack_homework, packing_report

    packed = pack_homework(Path.cwd(), assignment, student)
    click.echo(packing_report(packed))
    sys.exit(1 if packed.preview.proof_would_fail else 0)


@click.command()
@click.argument("lab", required=False)
@click.option("--model", "name", help="Another model than LAB's default.")
@click.option("--revision", help="Another revision of that model than the pinned one.")
def download(lab: str | None, name: str | None, revision: str | None) -> None:
    """Put the models of LAB, or of all labs, in the cache without loading them."""
    from labproof.labs import all_labs, find_lab

    if not lab:
        if name or revision:
            raise LabproofError("A model or a revision belongs to one lab. Name the lab too.")
        models = [model for each in all_labs().values() for model in each.default_models]
    elif name:
        models = [find_lab(lab).model_named(name)]
    elif revision:
        models = list(find_lab(lab).default_models[:1])  # its main model, if it has any
    else:
        models = list(find_lab(lab).default_models)
    for model in dict.fromkeys(models):  # labs share some
        wanted = model.at(revision) if revision else model
        click.echo(f"{model.repo}: {wanted.fetch()}")


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
def install(names: tuple[str, ...]) -> None:
    """Build the environments that some labs need: groqflow, llama.cpp and its variants.

    The variants are llama.cpp-cuda and llama.cpp-rpc.
    """
    from labproof.system.environments import environment

    for name in names:
        click.echo(f"{name}: {environment(name)}")


COMMANDS = [lab, whoami, pack, download, install]
