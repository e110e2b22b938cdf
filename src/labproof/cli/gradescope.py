"""The command that makes an autograder for Gradescope."""

from pathlib import Path

import click


@click.command()
@click.argument("name", metavar="ID")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The zip to write.  [default: ID-gradescope.zip]",
)
@click.option(
    "--minutes",
    type=click.IntRange(1, 40),
    default=10,
    show_default=True,
    help="The autograder's timeout, as it is set in Gradescope.",
)
def gradescope(name: str, out: Path | None, minutes: int) -> None:
    """Make a homework's autograder zip for Gradescope, and say what to set there."""
    from labproof.autograde.gradescope.making.archive import make_autograder
    from labproof.course.layout import Layout

    out = out or Path(f"{name}-gradescope.zip")
    readme = make_autograder(Layout.find(Path.cwd()), name, out, minutes)
    click.echo(f"Wrote {out}.\n\n{readme}", nl=False)
