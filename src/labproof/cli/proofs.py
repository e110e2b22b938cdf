"""Commands that read a proof."""

import json
import sys
from pathlib import Path

import click

from labproof.errors import LabproofError
from labproof.system.garbage import seldom_collecting
from labproof.system.packages import MissingPackage

_file_argument = click.argument("file", type=click.Path(path_type=Path))
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@_file_argument
@_json_option
def inspect(file: Path, as_json: bool) -> None:
    """Show what FILE holds: a proof, log, notebook, screenshot, PDF, archive or folder."""
    from labproof.proof.evidence import read_path
    from labproof.proof.judge import unreadable
    from labproof.proof.report import describe, report

    evidence = read_path(file)
    if not any(item.was_read for item in evidence):
        for item in evidence:
            if item.missing_package:
                raise MissingPackage(item.missing_package)
        raise LabproofError(" ".join(unreadable(evidence[0]).reasons))
    if as_json:
        click.echo(json.dumps(report(evidence), indent=1))
    else:
        click.echo(describe(evidence))


@click.command()
@_file_argument
@click.option("--assignment", required=True, metavar="ID", help="A homework's id or a lab's name.")
@click.option("--student", required=True, metavar="ID", help="Whose proof it should be.")
@_json_option
@seldom_collecting()
def check(file: Path, assignment: str, student: str, as_json: bool) -> None:
    """Give FILE the verdict that the grader would.

    Exits 0 for verified or evidenced, 2 if FILE cannot be read, and otherwise 1.
    """
    from labproof.course.own_labs import lab_from
    from labproof.lesson.groups import GroupList
    from labproof.proof.evidence import read_path
    from labproof.proof.judge import judge
    from labproof.settings import COURSE_FILE, find_course, find_course_file

    lab = lab_from(Path.cwd(), assignment)
    here, homework = Path.cwd(), lab.homework or lab.name
    course = find_course(here)
    # An instructor has the list of groups in the homework's source, and a student in its folder.
    course_folder = (find_course_file(here) or here / COURSE_FILE).parent
    folder = course_folder / "source" / homework
    groups = GroupList.read(folder if folder.is_dir() else course_folder, homework, course)
    expected = groups.with_partners(lab.expected_of(student, course))
    evidence = read_path(file)
    verdict = judge(evidence, expected)
    if as_json:
        click.echo(json.dumps({"verdict": verdict.outcome, "reasons": verdict.reasons}, indent=1))
    else:
        click.echo(f"{verdict.outcome}: " + "\n  ".join(verdict.reasons))
    if not any(item.was_read for item in evidence):
        sys.exit(2)
    if not verdict.accepted:
        sys.exit(1)


COMMANDS = [inspect, check]
