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
from labproof.proof.logs.groq_judging import judge_runs
from labproof.proof.record import Proof
from labproof.proof.scan import MAX_BLOCKS
from labproof.proof.verdict import Outcome, Verdict

_BEST_FIRST = list(Outcome)
# How much of a student's own text a reason repeats.
_MAX_QUOTED_FIELD = 80
_MAX_QUOTED_PATH = 200
_MAX_EMPTY_FILES = 3


@dataclass(frozen=True)
class Expected:
    """The proof that is asked for, and the lab's own way to recompute it."""

    lab: str
    who: Identity
    verify: Callable[[Proof], Verdict]
    groq_models: Sequence[str] = ()  # those whose stock GroqFlow log counts as evidence
    is_partner: Callable[[str], bool] | None = None  # whether a proof with another id counts too


def judge(evidence: Iterable[Evidence], expected: Expected) -> Verdict:
    """Return the best verdict that anything earns: among equals, the first file's last block's.

    A file that this installation cannot read might earn more than any other. So unless a block is
    verified, such a file leaves the proof for review.
    """
    seen = []
    verdicts = []
    for item in _within_block_limit(evidence):
        seen.append(item)
        for verdict in _judge_document(item, expected):
            verdict = replace(verdict, source=item.source, in_picture=item.by_ocr)
            if verdict.outcome is Outcome.VERIFIED:
                return verdict
            verdicts.append(verdict)

    best = min(verdicts, key=lambda verdict: _BEST_FIRST.index(verdict.outcome), default=None)
    for item in seen:
        if item.missing_package:
            return _needs_a_package(item, best_of_the_rest=best)
    return best or _named_but_absent(seen) or _no_proof(seen, expected)


def unreadable(item: Evidence) -> Verdict:
    """Return the verdict on a file that is damaged, too large or of an unknown kind."""
    verdict = Verdict.review(
        "A file could not be read.",
        expected="a text, a notebook, a PNG, a JPEG, a PDF, or a zip or tar archive of them",
        found=item.unreadable,
        next_step="hand in the lab's proof.txt, or paste the block in the homework",
    )
    return replace(verdict, source=item.source)


def _within_block_limit(evidence: Iterable[Evidence]) -> Iterator[Evidence]:
    """Refuse the blocks past `MAX_BLOCKS` in all, since each one costs a run of the model."""
    blocks = 0
    for item in evidence:
        blocks += len(item.blocks)
        if item.blocks and blocks > MAX_BLOCKS:
            yield Evidence(item.source, unreadable=f"over {MAX_BLOCKS} proof blocks in all")
        else:
            yield item


def _judge_document(item: Evidence, expected: Expected) -> Iterator[Verdict]:
    """Yield the verdicts that one document earns. It may earn none."""
    if item.unreadable:
        yield unreadable(item)
    elif item.blocks:  # the log around a block must not stand in for it
        for found in reversed(item.blocks):
            if isinstance(found, Proof):
                yield _with_block(_judge_proof(found, expected), found)
            else:
                yield found
    elif item.by_ocr:
        yield replace(_judge_pictured_log(item, expected), about_a_log=True)
    elif verdict := _judge_log(item, expected):
        yield replace(verdict, about_a_log=True)


def _judge_pictured_log(item: Evidence, expected: Expected) -> Verdict:
    verdict = _judge_log(item, expected)
    if verdict and any(run.figures for run in item.runs):
        return verdict
    # What OCR did not find may still be in the picture.
    return Verdict.review(
        "No finished run could be read in the picture.",
        expected="a proof block or a result table",
        found=verdict.found if verdict else "neither",
        next_step="hand in the proof as text, or a screenshot that shows all of it",
    )


def _judge_log(item: Evidence, expected: Expected) -> Verdict | None:
    """Return the verdict on a document without a block, or None if it is no log at all."""
    if item.runs:
        return judge_runs(item.runs, expected.groq_models, in_picture=item.by_ocr)
    if item.accelerator and item.from_notebook:
        return None  # a notebook's prose may name any maker
    if item.accelerator or item.jax_devices or item.llama_timings:
        summary = "The log is from another accelerator or tool."
        found = f"output of {item.accelerator or item.kind}"
    elif item.jobs:
        job = item.jobs[-1]
        summary = "The job's output shows no run of the model."
        found = f"a {job.scheduler} job"
        if job.ended:
            found += f" that ended: {job.ended}"
    else:
        return None
    return Verdict.rejected(
        summary,
        expected=f"a run of lab {expected.lab}",
        found=found,
        next_step="run the lab to its end and hand in the proof block that it prints",
    )


def _needs_a_package(item: Evidence, best_of_the_rest: Verdict | None) -> Verdict:
    """Return the verdict when a picture or a PDF went unread for want of a package."""
    verdict = Verdict.review(
        item.missing_package,  # as the summary, so that no full stop follows the command
        expected="a proof in a form that this installation can read",
        found="a picture or PDF that may hold the proof",
        next_step="add the packages and check again, or hand in the proof as text",
    )
    verdict = replace(verdict, source=item.source)
    if best_of_the_rest is None:
        return verdict
    rest = f"without it, {best_of_the_rest.source} gives {best_of_the_rest.outcome}"
    # The marks of the run stay, so that a classmate's copy of the log is still noticed.
    runs = best_of_the_rest.runs if best_of_the_rest.accepted else ()
    return replace(
        verdict, found=f"{verdict.found}; {rest}", lines=best_of_the_rest.lines, runs=runs
    )


def _named_but_absent(seen: Sequence[Evidence]) -> Verdict | None:
    """Return the verdict on the first path that stands for a file which is not there, if any."""
    handed_in = {PureWindowsPath(item.source).name for item in seen}
    for item in seen:
        for path in item.paths:
            if PureWindowsPath(path).name not in handed_in:
                verdict = Verdict.review(
                    "A file is named, but was not handed in.",
                    expected="the file itself, since the grader reads only the submission",
                    found=f"the path {path[:_MAX_QUOTED_PATH]}",
                    next_step="hand in that file",
                )
                return replace(verdict, source=item.source)
    return None


def _no_proof(seen: Sequence[Evidence], expected: Expected) -> Verdict:
    # A notebook with a blank answer, or one that printed nothing, is not an empty file.
    empty_files = [item.source for item in seen if item.empty and not item.from_notebook]
    found = "no proof block"
    for name in empty_files[:_MAX_EMPTY_FILES]:
        found += f", {name} is empty"
    return Verdict.rejected(
        "No proof was handed in.",
        expected=f"the block that lab {expected.lab} prints at its end",
        found=found,
        next_step="run the lab, then paste its block in the homework or hand in its proof.txt",
    )


def _with_block(verdict: Verdict, proof: Proof) -> Verdict:
    """Add to a verdict the block that it is about, and the mark of that block's run."""
    with suppress(LabproofError):  # a block that no lab would print
        verdict = replace(verdict, lines=render(proof))
    return replace(verdict, runs=_run_marks(proof))


def _run_marks(proof: Proof) -> tuple[str, ...]:
    """Return the mark that only copies of this proof's run share. Without timings there is none."""
    if not proof.measured:
        return ()
    # Two students can type the same sentences, but not at one second with the same timings.
    run = repr((proof.host, proof.made, sorted(proof.measured.items())))
    short_hash = hashlib.sha256(run.encode()).hexdigest()[:16]
    return (f"block {short_hash}",)


def _judge_proof(proof: Proof, expected: Expected) -> Verdict:
    if proof.lab != expected.lab:
        return Verdict.rejected(
            "The proof is from another lab.",
            expected=f"a proof from lab {expected.lab}",
            found=f"a proof from lab {_quoted(proof.lab)}",
            next_step=f"run lab {expected.lab} and hand in its proof",
        )
    student = expected.who.student
    is_a_partners = expected.is_partner is not None and expected.is_partner(proof.who.student)
    if fold(proof.who.student) != fold(student) and not is_a_partners:
        or_a_partners = ", or another in the same group" if expected.is_partner else ""
        return Verdict.rejected(
            "The proof is for another student id.",
            expected=f"student id {student!r}{or_a_partners}",
            found=f"student id {_quoted(proof.who.student)}",
            next_step=f"run the lab with student set to {student!r}",
        )
    verdict = expected.verify(proof)
    is_this_course_and_term = replace(proof.who, student=student).seed() == expected.who.seed()
    if verdict.accepted and not is_this_course_and_term:
        return _outside_the_course(proof.who, expected.who)
    return verdict


def _outside_the_course(claimed: Identity, expected: Identity) -> Verdict:
    # Running the lab away from the course file is an honest slip; another term's proof is not.
    names_no_course = claimed == Identity(claimed.student)
    return Verdict(
        Outcome.REVIEW if names_no_course else Outcome.REJECTED,
        "The proof was made outside this course and term.",
        expected=f"course {expected.course!r}, term {expected.term!r}",
        found=f"course {_quoted(claimed.course)}, term {_quoted(claimed.term)}",
        next_step="run the lab in the homework's folder, or set its course and term parameters",
    )


def _quoted(field: str) -> str:
    return repr(field[:_MAX_QUOTED_FIELD])
