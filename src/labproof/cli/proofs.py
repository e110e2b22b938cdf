"""Commands that read a proof."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from labproof.errors import LabproofError
from labproof.proof.record import Proof

_file = click.argument("file", type=click.Path(path_type=Path))
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@_file
@_json
def inspect(file: Path, as_json: bool) -> None:
    """Show what the proof blocks in FILE say, without judging them."""
    from labproof.proof.block import render
    from labproof.proof.evidence import read_file
    from labproof.proof.judge import unreadable

    evidence = read_file(file)
    if evidence.unreadable:
        raise LabproofError(" ".join(unreadable(evidence).reasons))
    proofs = [found for found in evidence.blocks if isinstance(found, Proof)]
    problems = [" ".join(item.reasons) for item in evidence.blocks if not isinstance(item, Proof)]
    if not evidence.blocks:
        state = "is empty" if evidence.empty else "holds no proof block"
        problems.append(f"{file} {state}. A lab prints its proof in its last cell.")
    if not as_json:
        click.echo("\n\n".join([*map(render, proofs), *problems]))
        return
    report = {
        "kind": "proof" if evidence.blocks else "other",
        "groq_ips": [],
        "last_run": "succeeded" if proofs else "none",
        "handout_sample": False,
        "proofs": [_describe(proof) for proof in proofs],
        "problems": problems,
    }
    click.echo(json.dumps(report, indent=1))


@click.command()
@_file
@click.option("--assignment", required=True, metavar="ID", help="A homework's id or a lab's name.")
@click.option("--student", required=True, metavar="ID", help="Whose proof it should be.")
@_json
def check(file: Path, assignment: str, student: str, as_json: bool) -> None:
    """Give FILE the verdict that the grader would.

    Exits 0 for verified or evidenced, 2 if FILE cannot be read, and otherwise 1.
    """
    from labproof.labs import find_lab
    from labproof.proof.evidence import read_file
    from labproof.proof.judge import judge
    from labproof.settings import find_course

    expected = find_lab(assignment).expected_of(find_course(Path.cwd()).identity(student))
    evidence = read_file(file)
    verdict = judge([evidence], expected)
    if as_json:
        click.echo(json.dumps({"verdict": verdict.outcome, "reasons": verdict.reasons}, indent=1))
    else:
        click.echo(f"{verdict.outcome}: " + "\n  ".join(verdict.reasons))
    sys.exit(0 if verdict.accepted else 2 if evidence.unreadable else 1)


def _describe(proof: Proof) -> dict[str, Any]:
    fields = asdict(proof)
    return {**fields.pop("who"), **fields, "digest": proof.digest.hex()}


COMMANDS = [inspect, check]
