"""From everything that a student handed in to one verdict."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from labproof.errors import LabproofError
from labproof.proof.block import render
from labproof.proof.evidence import Evidence
from labproof.proof.identity import Identity, fold
from labproof.proof.logs.verdicts import judge_runs
from labproof.proof.record import Proof
from labproof.proof.scan import MAX_BLOCKS
from labproof.proof.verdict import Outcome, Verdict


@dataclass(frozen=True)
class Expected:
    """The proof that is asked for, and the lab's own way to recompute it."""

    lab: str
    who: Identity
    verify: Callable[[Proof], Verdict]
    groq_models: Sequence[str] = ()  # those whose stock GroqFlow log counts as evidence


def judge(evidence: Iterable[Evidence], expected: Expected) -> Verdict:
    """The best verdict that anything earns. Among equals, the last block of the first file."""
    verdicts, seen, blocks = [], [], 0
    for item in evidence:
        blocks += len(item.blocks)
        if item.blocks and blocks > MAX_BLOCKS:  # each one costs a run of the model
            item = Evidence(item.source, unreadable=f"over {MAX_BLOCKS} proof blocks in all")
        seen.append(item)
        for verdict in _verdicts(item, expected):
            verdicts.append(replace(verdict, source=item.source, in_picture=item.by_ocr))
            if verdict.outcome is Outcome.VERIFIED:
                return verdicts[-1]
    if verdicts:
        return min(verdicts, key=lambda verdict: list(Outcome).index(verdict.outcome))
    return _nothing(seen, expected)


def unreadable(item: Evidence) -> Verdict:
    verdict = Verdict.review(
        "A file could not be read.",
        expected="a text, a notebook, a PNG, a JPEG, a PDF, or a zip or tar archive of them",
        found=item.unreadable,
        next_step="hand in the lab's proof.txt, or paste the block in the homework",
    )
    return replace(verdict, source=item.source)


def _verdicts(item: Evidence, expected: Expected) -> Iterator[Verdict]:
    if item.unreadable:
        yield unreadable(item)
    for found in reversed(item.blocks):
        yield (
            _with_block(_judge_proof(found, expected), found) if isinstance(found, Proof) else found
        )
    if item.blocks:
        return  # a log around a block must not stand in for it
    verdict = judge_runs(item.runs, expected.groq_models) if item.runs else _other(item, expected)
    if item.by_ocr and not (verdict and any(run.figures for run in item.runs)):
        # What OCR did not find may still be in the picture.
        verdict = Verdict.review(
            "No finished run could be read in the picture.",
            expected="a proof block or a result table",
            found=verdict.found if verdict else "neither",
            next_step="hand in the proof as text, or a screenshot that shows all of it",
        )
    if verdict:
        yield verdict


def _other(item: Evidence, expected: Expected) -> Verdict | None:
    if item.accelerator and item.source.endswith(".ipynb"):
        return None  # a notebook's prose may name any maker
    if item.accelerator or item.jax_devices or item.llama_timings:
        summary = "The log is from another accelerator or tool."
        found = f"output of {item.accelerator or item.kind}"
    elif item.jobs:
        job = item.jobs[-1]
        summary = "The job's output shows no run of the model."
        found = f"a {job.scheduler} job" + f" that ended: {job.ended}" * bool(job.ended)
    else:
        return None
    return Verdict.rejected(
        summary,
        expected=f"a run of lab {expected.lab}",
        found=found,
        next_step="run the lab to its end and hand in the proof block that it prints",
    )


def _nothing(seen: list[Evidence], expected: Expected) -> Verdict:
    handed_in = {PureWindowsPath(item.source.partition(", ")[0]).name for item in seen}
    for item in seen:
        for path in item.paths:
            if PureWindowsPath(path).name not in handed_in:
                verdict = Verdict.review(
                    "A file is named, but was not handed in.",
                    expected="the file itself, since the grader reads only the submission",
                    found=f"the path {path[:200]}",
                    next_step="hand in that file",
                )
                return replace(verdict, source=item.source)
    empty = [f"{i.source} is empty" for i in seen if i.empty and not i.source.endswith(".ipynb")]
    return Verdict.rejected(
        "No proof was handed in.",
        expected=f"the block that lab {expected.lab} prints at its end",
        found=", ".join(["no proof block", *empty[:3]]),
        next_step="run the lab, then paste its block in the homework or hand in its proof.txt",
    )


def _with_block(verdict: Verdict, proof: Proof) -> Verdict:
    # Two students can type the same sentences, but not at one second with the same timings.
    run = repr((proof.host, proof.made, sorted(proof.measured.items())))
    marks = (f"block {hashlib.sha256(run.encode()).hexdigest()[:16]}",) if proof.measured else ()
    with suppress(LabproofError):  # a block that no lab would print
        verdict = replace(verdict, lines=render(proof))
    return replace(verdict, runs=marks)


def _judge_proof(proof: Proof, expected: Expected) -> Verdict:
    claimed, who = proof.who, expected.who
    if proof.lab != expected.lab:
        return Verdict.rejected(
            "The proof is from another lab.",
            expected=f"a proof from lab {expected.lab}",
            found=f"a proof from lab {proof.lab[:80]!r}",
            next_step=f"run lab {expected.lab} and hand in its proof",
        )
    if fold(claimed.student) != fold(who.student):
        return Verdict.rejected(
            "The proof is for another student id.",
            expected=f"student id {who.student!r}",
            found=f"student id {claimed.student[:80]!r}",
            next_step=f"run the lab with student set to {who.student!r}",
        )
    verdict = expected.verify(proof)
    if not verdict.accepted or claimed.seed() == who.seed():
        return verdict
    # Running the lab away from the course file is an honest slip; another term's proof is not.
    no_course = claimed == Identity(claimed.student)
    return (Verdict.review if no_course else Verdict.rejected)(
        "The proof was made outside this course and term.",
        expected=f"course {who.course!r}, term {who.term!r}",
        found=f"course {claimed.course[:80]!r}, term {claimed.term[:80]!r}",
        next_step="run the lab in the homework's folder, or set its course and term parameters",
    )
