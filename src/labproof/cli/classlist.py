"""Commands that start a course and keep its list of students."""

from pathlib import Path

import click

from labproof.cli.options import FOLDER, roster_option


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@roster_option
def init(folder: Path, roster: Path | None) -> None:
    """Make a new nbgrader course in DIR, holding the kit's homework."""
    from labproof.course.create import create_course
    from labproof.course.roster import read_roster

    students = read_roster(roster) if roster else []
    homework = create_course(folder, students)
    click.echo(
        f"Made a course in {folder} with {len(students)} students and homework "
        f"{', '.join(homework)}.\nIn that folder, edit labproof.toml and run `labproof update`."
    )


COMMANDS = [init]
