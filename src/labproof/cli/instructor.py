"""Commands for running a course."""

from pathlib import Path

import click

_folder = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=_folder)
@click.option(
    "--roster",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV file with a column of student ids.",
)
def init(folder: Path, roster: Path | None) -> None:
    """Make a new nbgrader course in DIR, holding the kit's homework."""
    from labproof.course.roster import read_roster

    students = read_roster(roster) if roster else []
    from labproof.course.create import create_course

    homework = create_course(folder, students)
    click.echo(
        f"Made a course in {folder} with {len(students)} students and homework "
        f"{', '.join(homework)}.\nIn that folder, `nbgrader release_assignment {homework[0]}` "
        "hands out the first."
    )


@click.command()
@click.option("--format", "kind", type=click.Choice(["csv", "json"]), default="csv")
def export(kind: str) -> None:
    """Print the grades of the course in this folder. Work that is not graded has no score."""
    from labproof.course.export import FORMATS
    from labproof.course.grades import standings
    from labproof.course.layout import Layout

    click.echo(FORMATS[kind](standings(Layout.find(Path.cwd()))).encode(errors="replace"), nl=False)


@click.command()
@click.argument("folder", metavar="[DIR]", type=_folder, required=False)
@click.option("--students", type=click.IntRange(1, 500), default=6, show_default=True)
def demo(folder: Path | None, students: int) -> None:
    """Take a sample class from lab to grade, and leave its course in DIR (or labproof-demo)."""
    from labproof.cli.walkthrough import run_demo

    run_demo(folder, students)


COMMANDS = [init, export, demo]
