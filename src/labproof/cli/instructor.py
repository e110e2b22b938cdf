"""Commands for running a course."""

from contextlib import suppress
from pathlib import Path
from threading import Thread

import click

_folder = click.Path(file_okay=False, path_type=Path)
_roster = click.option(
    "--roster",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV or Excel file with a column of student ids.",
)


@click.command()
@click.argument("folder", metavar="DIR", type=_folder)
@_roster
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
@click.argument("assignment", metavar="ID")
@click.argument("download", metavar="ZIP_OR_DIR", type=click.Path(exists=True, path_type=Path))
@_roster
@click.option("--timezone", help="Of the download's times, such as America/Chicago. Default: here.")
def collect(assignment: str, download: Path, roster: Path | None, timezone: str | None) -> None:
    """Put a Canvas, Moodle or Blackboard download, or a plain folder, into submitted/."""
    from labproof.course.collect import collect_download
    from labproof.course.layout import Layout
    from labproof.course.roster import read_roster

    layout, students = Layout.find(Path.cwd()), read_roster(roster) if roster else []
    result = collect_download(layout, assignment, download, students, timezone)
    for line in result.notes + [f"Not matched: {n}: {why}." for n, why in result.unmatched.items()]:
        click.echo(line)
    click.echo(
        f"{len(result.new)} collected, {len(result.unchanged)} unchanged, "
        f"{len(result.unmatched)} files not matched."
    )
    if result.unmatched:
        click.echo(
            f"Those are kept in {result.aside / 'unmatched'}. Add their owners with --roster, or "
            "put each in a folder named by its student's id, and collect again."
        )


@click.command()
@click.argument("assignment", metavar="ID")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def review(assignment: str, port: int, no_browser: bool) -> None:
    """Open the page of proofs that need a person. Ctrl-C ends it."""
    import webbrowser

    from labproof.course.layout import Layout
    from labproof.course.review.desk import Desk
    from labproof.course.review.server import ReviewServer

    desk = Desk(Layout.find(Path.cwd()), assignment)
    waiting = sum(not case.decision for case in desk.cases())
    with ReviewServer(desk, port) as server, suppress(KeyboardInterrupt):
        click.echo(f"{waiting} to review at {server.address}")
        if not no_browser:
            # A browser in the terminal would not return before it is closed.
            Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve_forever()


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


COMMANDS = [init, collect, review, export, demo]
