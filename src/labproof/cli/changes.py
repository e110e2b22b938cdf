"""Commands that change a grade, and the one that shows each change."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labproof.cli.options import author_option

if TYPE_CHECKING:
    from labproof.course.layout import Layout

_PRIVATE_REASON = "Why. It is kept in the history, and no student sees it."
_assignment = click.argument("assignment", metavar="ID")


def _course_to_change() -> "Layout":
    """Return the course here, and say so if the change will have to wait."""
    from labproof.course.layout import Layout
    from labproof.system.locks import LockIsHeld

    layout = Layout.find(Path.cwd())
    try:
        with layout.lock(wait_seconds=1):
            pass
    except LockIsHeld:
        click.echo("A grader is running in this course. Waiting for it to finish.", err=True)
    return layout


# Without this setting, click would take -2 for an option, and say nothing of use.
@click.command(context_settings={"ignore_unknown_options": True})
@_assignment
@click.argument("student")
@click.argument("cell")
@click.argument("points")
@click.option("--reason", required=True, metavar="TEXT", help="Why. The student sees it.")
@author_option
def adjust(assignment: str, student: str, cell: str, points: str, reason: str, author: str) -> None:
    """Set STUDENT's score for one CELL to POINTS. `none` takes a mark by hand off."""
    from labproof.course import adjustments
    from labproof.course.history import Cause

    score, cause = adjustments.read_points(points), Cause.typed(author, reason)
    click.echo(adjustments.adjust(_course_to_change(), assignment, student, cell, score, cause))


@click.command()
@_assignment
@click.argument("cell")
@click.option("--reason", required=True, metavar="TEXT", help="Why. Students see it.")
@click.option("--undo", is_flag=True, help="Let it count again.")
@author_option
def void(assignment: str, cell: str, reason: str, undo: bool, author: str) -> None:
    """Take a bad question out of everyone's score, and out of the maximum."""
    from labproof.course.decisions import set_void
    from labproof.course.history import Cause

    cause = Cause.typed(author, reason)
    click.echo(set_void(_course_to_change(), assignment, cell, not undo, cause))


@click.command()
@_assignment
@click.argument("student")
@click.option("--reason", required=True, metavar="TEXT", help=_PRIVATE_REASON)
@click.option("--undo", is_flag=True, help="Let it count again.")
@author_option
def excuse(assignment: str, student: str, reason: str, undo: bool, author: str) -> None:
    """Let one homework not count for STUDENT. They get no score for it, and never a zero."""
    from labproof.course.decisions import set_excused
    from labproof.course.history import Cause

    cause = Cause.typed(author, reason)
    click.echo(set_excused(_course_to_change(), assignment, student, not undo, cause))


@click.command()
@_assignment
@click.argument("student")
@click.argument("until")
@click.option("--reason", default="No reason was given.", metavar="TEXT", help=_PRIVATE_REASON)
@author_option
def extend(assignment: str, student: str, until: str, reason: str, author: str) -> None:
    """Give STUDENT until UNTIL, such as "2027-02-08 17:00", in the course's time zone."""
    from labproof.course.extensions import grant_extension
    from labproof.course.history import Cause

    cause = Cause.typed(author, reason)
    click.echo(grant_extension(_course_to_change(), assignment, student, until, cause))


@click.command()
@click.argument("student")
@click.argument("span")
@click.option("--reason", required=True, metavar="TEXT", help=_PRIVATE_REASON)
@author_option
def accommodate(student: str, span: str, reason: str, author: str) -> None:
    """Give STUDENT more time for every homework. SPAN is such as 48h or 2d, and 0 ends it."""
    from labproof.course.decisions import set_accommodation
    from labproof.course.history import Cause
    from labproof.deadlines import read_span

    more, cause = read_span(span), Cause.typed(author, reason)
    click.echo(set_accommodation(_course_to_change(), student, more, cause))


@click.command()
@click.argument("student")
@click.option("--json", "as_json", is_flag=True, help="Print a list, for a program to read.")
def history(student: str, as_json: bool) -> None:
    """Show how each of STUDENT's scores came to be: who changed it, when and why."""
    from labproof.course.audit.events import history_of
    from labproof.course.audit.printing import as_objects, as_text
    from labproof.course.layout import Layout

    found = history_of(Layout.find(Path.cwd()), student)
    click.echo(json.dumps(as_objects(found), indent=1) if as_json else as_text(found))


COMMANDS = [adjust, void, excuse, extend, accommodate, history]
