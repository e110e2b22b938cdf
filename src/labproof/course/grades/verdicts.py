"""A proof's verdict once the rest of the class, and a person's decision, are taken into account."""

import html
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

from labproof.proof.verdict import Outcome, Verdict

# A decision lives in the gradebook, as a grade by hand whose comment opens with one of these.
_OPENINGS = {True: "Accepted on review.", False: "Rejected on review."}
_DECISION_NOTE = "Points from the review page: "


def decision_note(points: float) -> str:
    """Return the automatic comment that goes with a decision, and that its own comment hides.

    It tells the decision's points, which follow `[credit]`, from any that were typed over them.
    """
    return f"{_DECISION_NOTE}{points:g}"


def is_decision_note(comment: str | None) -> bool:
    return comment is not None and comment.startswith(_DECISION_NOTE)


class Twins:
    """Who handed in one and the same run. Sameness is reported; no one is accused."""

    def __init__(self, verdicts_by_student: Mapping[str, Mapping[str, Verdict]]) -> None:
        self._owners: dict[tuple[str, str], list[str]] = defaultdict(list)
        for student, verdicts in sorted(verdicts_by_student.items()):
            for lab, verdict in verdicts.items():
                if verdict.outcome is Outcome.REJECTED:
                    continue  # a rejected copy takes nothing from the one who made the proof
                for run in verdict.runs:
                    self._owners[lab, run].append(student)

    def of(self, student: str, lab: str, verdict: Verdict) -> Iterator[str]:
        """Yield each other student with a run of this verdict's. It may be the whole class."""
        if not verdict.accepted:
            return
        seen = {student}
        for run in verdict.runs:
            for owner in self._owners[lab, run]:
                if owner not in seen:
                    seen.add(owner)
                    yield owner


@dataclass(frozen=True)
class Ruling:
    """What a person decided on the review page."""

    accept: bool
    comment: str

    @classmethod
    def in_comment(cls, stored: str | None) -> Self | None:
        for accept, opening in _OPENINGS.items():
            if stored and stored.startswith(opening):
                # The first release stored it with entities.
                return cls(accept, html.unescape(stored.removeprefix(opening)).strip())
        return None

    def __str__(self) -> str:
        return f"{_OPENINGS[self.accept]} {self.comment}".strip()


@dataclass(frozen=True)
class ProofStanding:
    """One proof of one student."""

    alone: Verdict  # as the grader gave it
    has_twin: bool = False
    changed_since_refused: bool = False  # the proof is the same, but other files are not
    ruling: Ruling | None = None
    points_by_hand: float | None = None  # given in Formgrader

    @property
    def before_review(self) -> Verdict:
        if self.changed_since_refused:
            return replace(
                self.alone,
                outcome=Outcome.REVIEW,
                summary="This proof was given no points, and other files have changed since.",
                next_step="an instructor looks again; there is nothing for you to do yet",
            )
        if not self.has_twin:
            return self.alone
        return replace(
            self.alone,
            outcome=Outcome.REVIEW,
            summary="Another submission shows the same run.",
            expected="figures that differ from everyone else's, as they do between runs",
            found="the same figures as in another submission",
            next_step="an instructor looks at both; there is nothing for you to do yet",
        )

    @property
    def if_accepted(self) -> Outcome:
        """Accepting ends the doubt. It does not make a log worth more than an undisputed one."""
        if self.alone.accepted:
            return self.alone.outcome
        return Outcome.EVIDENCED if self.alone.about_a_log else Outcome.VERIFIED

    @property
    def outcome(self) -> Outcome:
        if self.ruling:
            return self.if_accepted if self.ruling.accept else Outcome.REJECTED
        if self.points_by_hand is not None and self.before_review.outcome is Outcome.REVIEW:
            return self.if_accepted if self.points_by_hand > 0 else Outcome.REJECTED
        return self.before_review.outcome

    def points(self, credit: Mapping[str, float], max_score: float) -> float | None:
        """Return what it is worth under the course's `[credit]`, or None while it waits."""
        if self.points_by_hand is not None:
            return self.points_by_hand
        share = credit.get(self.outcome)
        return None if share is None else round(share * max_score, 6)

    @property
    def by_person(self) -> list[str]:
        sentences = []
        if self.ruling:
            sentences.append(str(self.ruling))
        if self.points_by_hand is not None:
            sentences.append(f"Given {self.points_by_hand:g} by hand.")
        return sentences

    @property
    def reasons(self) -> list[str]:
        """The sentences that a student reads. A person's word comes first, and ends the wait."""
        by_person = self.by_person
        if not by_person:
            return self.before_review.reasons
        if self.alone.accepted and self.outcome is not Outcome.REJECTED:
            return [*by_person, *self.alone.reasons]
        *findings, _next_step = self.before_review.reasons
        return [*by_person, *findings]

    @property
    def report(self) -> str:
        """The outcome and its reasons, as plain text."""
        return f"{self.outcome}: " + "\n\n".join(self.reasons)
