"""Commands for running a course."""

import json
from collections import Counter
from pathlib import Path

import click

from labproof.cli import canvas
from labproof.cli.options import FILE, FOLDER, roster_option
from labproof.errors import unknown


@click.command()
@click.argument("assignment", metavar="ID")
@click.argument("download", metavar="ZIP_OR_DIR", type=click.Path(exists=True, path_type=Path))
@roster_option
@click.option(
    "--times",
    type=FILE,
    help="A table of students and when they handed in, such as Moodle's grading worksheet.",
)
@click.option(
    "--timezone",
    help="Such as America/Chicago. Default: here for the download, the course's for --times.",
)
def collect(
    assignment: str, download: Path, roster: Path | None, times: Path | None, timezone: str | None
) -> None:
    """Put a Canvas, Moodle or Blackboard download, or a plain folder, into submitted/."""
    from labproof.course.collect import collect_download
    from labproof.course.collect.time_sheet import read_times
    from labproof.course.layout import Layout
    from labproof.course.roster import read_roster
    from labproof.settings import find_course

    layout = Layout.find(Path.cwd())
    students = read_roster(roster) if roster else []
    given = read_times(times, timezone or find_course(layout.root).timezone) if times else []
    result = collect_download(layout, assignment, download, students, timezone, given)
    for line in result.lines():
        click.echo(line)
    if result.failed:
        raise SystemExit(1)


@click.command()
@click.argument("assignment", metavar="ID")
@click.option("--json", "as_json", is_flag=True, help="Print a list, for a program to read.")
def similar(assignment: str, as_json: bool) -> None:
    """List students whose code is alike, or is like a solution. Changes no grade."""
    from labproof.course.layout import Layout
    from labproof.course.similar.comparison import compare

    comparison = compare(Layout.find(Path.cwd()), assignment)
    for note in comparison.notes:
        click.echo(note.encode(errors="replace"), err=True)
    if as_json:
        click.echo(json.dumps([match.as_json() for match in comparison.matches], indent=2))
        return
    for match in comparison.matches:
        click.echo(f"{match.likeness.share:4.0%}  {match.title}".encode(errors="replace"))
    click.echo(comparison.summary)
    if comparison.matches:
        click.echo(
            "This shows that code is alike, not why. "
            f"`labproof review {assignment}` shows each pair side by side."
        )


@click.command()
@click.option(
    "--format", "kind", type=click.Choice(["csv", "canvas", "moodle", "json"]), default="csv"
)
@click.option("--by-question", is_flag=True, help="Also the score of each graded cell.")
@click.option("--assignment", "only", multiple=True, metavar="ID", help="Only this one.")
@click.option(
    "--missing",
    type=click.Choice(["empty", "zero"]),
    default="empty",
    show_default=True,
    help="The score of a student who has handed in nothing by their due date.",
)
def export(kind: str, by_question: bool, only: tuple[str, ...], missing: str) -> None:
    """Print the grades of the course in this folder. Work that is not graded has no score."""
    from labproof.course.export import FORMATS, moodle_items, with_zero_for_missing
    from labproof.course.grades import Status, questions
    from labproof.course.grades.grade import left_without_a_score
    from labproof.course.grades.standings import read_course
    from labproof.course.layout import Layout

    layout = Layout.find(Path.cwd())
    course = read_course(layout)
    rows = course.standings()
    if course.dropped:
        click.echo(f"Left out, since they were dropped: {len(course.dropped)}.", err=True)
    known = {row.assignment for row in rows}
    if strangers := set(only) - known:
        raise unknown("assignment", min(strangers), known)
    if only:
        rows = [row for row in rows if row.assignment in only]
    if missing == "zero":
        rows = with_zero_for_missing(layout, rows, named=only)
        if spared := [row for row in rows if row.status is Status.MISSING and row.score is None]:
            click.echo(
                f"{len(spared)} missing got no zero, since they are not due yet. For a homework "
                "with no due date, name it with --assignment.",
                err=True,
            )
    asked = questions(layout) if by_question else None
    click.echo(FORMATS[kind](rows, asked).encode(errors="replace"), nl=False)
    if kind == "moodle":
        items = ", ".join(f"{name} ({most:g})" for name, most in moodle_items(rows, asked).items())
        click.echo(f"Before the import, make these grade items in Moodle: {items}.", err=True)
    waiting = Counter(row.status for row in rows if row.score is None and not row.excused)
    if waiting and kind in ("canvas", "moodle"):
        click.echo(left_without_a_score(waiting), err=True)


@click.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
)
def report(out: Path) -> None:
    """Write a page of the class's scores, failed checks, verdicts and timings."""
    from labproof.course.layout import Layout
    from labproof.course.report.page import class_report
    from labproof.files import write_atomically

    page = class_report(Layout.find(Path.cwd()))
    write_atomically(out, page.html.encode(errors="replace"))
    click.echo(f"The report is in {out}.")
    if page.note:
        click.echo(page.note, err=True)


@click.command()
def update() -> None:
    """Apply labproof.toml, build each homework from its text, and make the handouts anew."""
    from labproof.course.layout import Layout
    from labproof.course.update import apply_course_file

    click.echo("\n".join(apply_course_file(Layout.find(Path.cwd()))))


@click.command()
@click.argument("folder", metavar="[DIR]", type=FOLDER, required=False)
@click.option("--students", type=click.IntRange(1, 500), default=6, show_default=True)
def demo(folder: Path | None, students: int) -> None:
    """Take a sample class from lab to grade, and leave its course in DIR (or labproof-demo)."""
    from labproof.cli.demo import NEEDED_PACKAGES
    from labproof.system.packages import require

    require(*NEEDED_PACKAGES)
    from labproof.cli.demo.walkthrough import run_demo

    run_demo(folder, students)


COMMANDS = [update, collect, *canvas.COMMANDS, similar, export, report, demo]
