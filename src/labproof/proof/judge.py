"""From everything that a student handed in to one verdict."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from labproof.proof.evidence import Evidence
from labproof.proof.identity import Identity, fold
from labproof.proof.record import Proof
from labproof.proof.verdict import Outcome, Verdict


@dataclass(frozen=True)
class Expected:
    """The proof that is asked for, and the lab's own way to recompute it."""

    lab: str
    who: Identity
    verify: Callable[[Proof], Verdict]


def judge(evidence: Sequence[Evidence], expected: Expected) -> Verdict:
    """The best verdict that anything earns. Among equals, the last block of the first file."""
    verdicts = []
    for verdict in _verdicts(evidence, expected):
        if verdict.outcome is Outcome.VERIFIED:
            return verdict
        verdicts.append(verdict)
    if verdicts:
        return min(verdicts, key=lambda verdict: list(Outcome).index(verdict.outcome))
    empty = [f"{item.source} is empty" for item in evidence if item.empty]
    return Verdict.rejected(
        "No proof was handed in.",
        expected=f"the block that lab {expected.lab} prints at its end",
        found=", ".join(["no proof block", *empty[:3]]),
        next_step="run the lab, then paste its block in the homework or hand in its proof.txt",
    )


def unreadable(item: Evidence) -> Verdict:
    verdict = Verdict.review(
        "A file could not be read.",
        expected="a proof block in a text file or notebook",
        found=item.unreadable,
        next_step="hand in the lab's proof.txt, or paste the block in the homework",
    )
    return replace(verdict, source=item.source)


def _verdicts(evidence: Sequence[Evidence], expected: Expected) -> Iterator[Verdict]:
    for item in evidence:
        if item.unreadable:
            yield unreadable(item)
        for found in reversed(item.blocks):
            verdict = _judge_proof(found, expected) if isinstance(found, Proof) else found
            yield replace(verdict, source=item.source)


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
