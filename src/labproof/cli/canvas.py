"""Commands that take work from Canvas, and give scores and feedback back."""

from pathlib import Path

import click

from labproof.errors import LabproofError


@click.command()
@click.argument("assignment", metavar="ID")
def pull(assignment: str) -> None:
    """Bring the roster, groups, due dates and latest hand-ins from Canvas. Needs CANVAS_TOKEN."""
    from labproof.course.canvas.pull import pull_homework
    from labproof.course.layout import Layout

    report = pull_homework(Layout.find(Path.cwd()), assignment)
    click.echo("\n".join(report.lines()))
    if report.has_failures:
        raise SystemExit(1)


@click.command()
@click.argument("assignment", metavar="ID")
@click.option("--dry-run", is_flag=True, help="Only say what would be posted.")
@click.option("--overwrite", is_flag=True, help="Also replace grades that were changed in Canvas.")
@click.option(
    "--zip",
    "zip_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Post nothing, and write the pages to this file, to upload to Canvas or Moodle.",
)
def push(assignment: str, dry_run: bool, overwrite: bool, zip_path: Path | None) -> None:
    """Post each score and feedback page to Canvas. Needs CANVAS_TOKEN, except with --zip."""
    from labproof.course.layout import Layout

    layout = Layout.find(Path.cwd())
    if zip_path:
        from labproof.course.feedback_zip import write_feedback_zip

        if dry_run or overwrite:
            raise LabproofError("--zip posts nothing, so leave out --dry-run and --overwrite.")
        click.echo("\n".join(write_feedback_zip(layout, assignment, zip_path)))
        return

    from labproof.course.canvas.push import push_homework

    report = push_homework(layout, assignment, dry_run, overwrite)
    click.echo("\n".join(report.lines()))
    if report.failed:
        raise SystemExit(1)


COMMANDS = [pull, push]
