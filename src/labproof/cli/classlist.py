"""Commands that start a course and keep its list of students."""

from datetime import datetime
from pathlib import Path

import click

from labproof.cli.options import FILE, FOLDER, author_option, roster_option
from labproof.errors import LabproofError

_LONGEST_TERM = 60


def _checked_term(
    _context: click.Context, _option: click.Parameter, term: str | None
) -> str | None:
    if term is None:
        return None
    term = term.strip()
    if not term.isprintable() or not any(map(str.isalnum, term)) or len(term) > _LONGEST_TERM:
        raise click.BadParameter(
            f"give a name of up to {_LONGEST_TERM} characters, such as 2028-spring."
        )
    return term


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@roster_option
@click.option(
    "--term",
    metavar="TERM",
    callback=_checked_term,
    help="Such as 2028-spring. Each student's problems are drawn from it.",
)
@click.option(
    "--from",
    "old",
    metavar="OLD",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the homework and settings of the course in this folder, and none of its students.",
)
@click.option(
    "--first-due",
    metavar="DATE",
    type=click.DateTime(["%Y-%m-%d"]),
    help="With --from: the day of the first due date, such as 2028-02-04. The others move with "
    "it. Default: 52 weeks later for each year.",
)
def init(
    folder: Path,
    roster: Path | None,
    term: str | None,
    old: Path | None,
    first_due: datetime | None,
) -> None:
    """Make a new nbgrader course in DIR, with the kit's homework or that of an earlier term."""
    if old and not term:
        raise click.UsageError("--from needs the new term's name: add --term, such as 2028-spring.")
    if first_due and not old:
        raise click.UsageError("--first-due moves the dates of an earlier course: add --from OLD.")
    from labproof.course.create import create_course
    from labproof.course.next_term.start import start_next_term
    from labproof.course.roster import read_roster
    from labproof.proof.identity import DEFAULT_TERM

    students = read_roster(roster) if roster else []
    if old and term:
        first_day = first_due.date() if first_due else None
        click.echo("\n".join(start_next_term(folder, old, term, students, first_day)))
        click.echo(
            f"Made the course of {term} in {folder} with {len(students)} students.\nIn that "
            "folder, `labproof roster FILE` sets the class. After editing labproof.toml, run "
            "`labproof update`."
        )
        return
    homework = create_course(folder, students, term=term or DEFAULT_TERM)
    click.echo(
        f"Made a course in {folder} with {len(students)} students and homework "
        f"{', '.join(homework)}.\nIn that folder, edit labproof.toml and run `labproof update`."
    )


@click.command()
@click.argument("file", type=FILE)
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--force", is_flag=True, help="Apply it even if it looks like the wrong file.")
@author_option
def roster(file: Path, dry_run: bool, force: bool, author: str) -> None:
    """Make the class match FILE. Whoever is not in it leaves the exports, and keeps their work."""
    from labproof.course.class_list import apply_roster
    from labproof.course.layout import Layout

    report = apply_roster(Layout.find(Path.cwd()), file, author, dry_run=dry_run, force=force)
    click.echo("\n".join(report.lines).encode(errors="replace"))
    if report.doubt:
        raise LabproofError(
            f"Nothing was changed. {report.doubt} If the file is right as it is, add --force."
        )
    if dry_run:
        click.echo("Nothing was changed. To apply it, leave out --dry-run.")


COMMANDS = [init, roster]
