"""Real proofs, made without a notebook, and the verdicts on them."""

import json
import random
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from labproof.labs import find_lab, minilm, setup
from labproof.labs.minilm.reference import embed
from labproof.proof.block import render
from labproof.proof.evidence import Evidence
from labproof.proof.identity import Identity
from labproof.proof.judge import judge
from labproof.proof.scan import find_blocks
from support.commands import labproof, shell

FIXTURES = Path(__file__).parents[1] / "fixtures"


def _timings(student):
    """Return test data that differs between students, as real timings do."""
    median = random.Random(student).uniform(10, 200)
    return {"median_ms": median, "max_ms": 1.2 * median, "runs": 5}


def minilm_proof(student, a="The cat sat on the mat.", b="A dog slept.", outputs=None, **course):
    """Return the block for two sentences. It is honest unless `outputs` replaces the model's."""
    who = Identity(student, **course)
    if outputs is None:
        outputs = embed((a, b, minilm.drawn_sentence(who)), 128)
    inputs = minilm.proof_inputs(a, b, 128)
    return minilm.LAB.prove(who, inputs, outputs, backend="cpu fp32", measured=_timings(student))


def setup_proof(student, **course):
    """Return an honest block of lab `setup`, which needs no model."""
    who = Identity(student, **course)
    rows, matrix = setup.drawn_matrices(who)
    return setup.LAB.prove(who, {}, rows @ matrix, backend="cpu fp32", measured=_timings(student))


def connect_proof(student, course="labproof", term="default"):
    """Return what the job of lab `connect` prints."""
    job = [sys.executable, "-m", "labproof.labs.connect", student, course, term]
    return shell(*job, env={"SLURM_JOB_ID": "7"}).stdout


def stored(lab):
    """Return what a real run of the lab printed for the student `solution`."""
    return (FIXTURES / f"solution-{lab}-format-1.txt").read_text()


def parsed(text):
    """Return the one proof in the text."""
    (proof,) = find_blocks(text)
    return proof


def altered(text, /, **changes):
    """Return the block with some fields or inputs changed, and a checksum that is good again."""
    proof = parsed(text)
    fields = {"inputs": dict(proof.inputs)}
    for name, value in changes.items():
        if hasattr(proof, name):
            fields[name] = value
        else:
            fields["inputs"] = {**fields["inputs"], name: value}
    return render(replace(proof, **fields))


def verdict_on(text, lab, student="solution"):
    """Return the verdict on the blocks in a text."""
    evidence = Evidence("proof.txt", blocks=tuple(find_blocks(text)))
    return judge([evidence], find_lab(lab).expected_of(student))


def assert_forgeries_are_rejected(text, lab, *edits):
    """`text` is the honest proof of student `solution`, and each edit changes some of its inputs."""
    honest = verdict_on(text, lab)
    assert honest.outcome == "verified", honest.reasons

    other = Identity("other")
    assert verdict_on(text, lab, "other").outcome == "rejected", "handed in by another student"
    relabelled = altered(text, who=other, drawn=find_lab(lab).draw(other))
    assert verdict_on(relabelled, lab, "other").outcome == "rejected", "given another student's id"

    reversed_digest = {"digest": parsed(text).digest[::-1]}
    no_inputs = {"inputs": {}}
    if sizes := parsed(text).sizes:
        edits = (*edits, {"sizes": tuple(1.1 * size for size in sizes)})
    for edit in [reversed_digest, no_inputs, *edits]:
        assert verdict_on(altered(text, **edit), lab).outcome == "rejected", edit


@dataclass(frozen=True)
class CheckResult:
    """What `labproof check --json` printed, and its exit status."""

    status: int
    verdict: str
    reasons: list[str]

    @property
    def text(self):
        return " ".join(self.reasons)


def write_file(name, content):
    """Write text or bytes, with no change to line ends, and return the path."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def check_path(path, lab="setup", student="ada"):
    """Run `labproof check` on a file or folder. Every verdict must give its reasons in full."""
    result = labproof("check", path, "--assignment", lab, "--student", student, "--json")
    report = json.loads(result.stdout)
    _, expected, found, next_step = report["reasons"]
    assert expected.startswith("Expected: ")
    assert found.startswith(("Found: ", "Found in "))
    assert next_step.startswith("Next: ")
    return CheckResult(result.exit_code, report["verdict"], report["reasons"])


def check(content, name="handed-in", lab="setup", student="ada"):
    """Run `labproof check` on a new file with this content."""
    return check_path(write_file(name, content), lab=lab, student=student)


def inspect(content, name="handed-in"):
    """Return what `labproof inspect --json` says of a new file with this content."""
    return json.loads(labproof("inspect", write_file(name, content), "--json").stdout)
