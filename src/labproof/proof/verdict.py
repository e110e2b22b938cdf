"""The grader's conclusion about a proof, with its reasons."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from labproof.proof.masking import mask


class Outcome(StrEnum):
    """From best to worst."""

    VERIFIED = "verified"
    EVIDENCED = "evidenced"
    REVIEW = "review"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    summary: str
    expected: str
    found: str
    next_step: str
    source: str = ""
    lines: str = ""  # those that decided it
    in_picture: bool = False
    runs: tuple[str, ...] = ()  # marks that only copies of the same run share

    @classmethod
    def review(cls, summary: str, *, expected: str, found: str, next_step: str) -> Self:
        return cls(Outcome.REVIEW, summary, expected, found, next_step)

    @classmethod
    def rejected(cls, summary: str, *, expected: str, found: str, next_step: str) -> Self:
        return cls(Outcome.REJECTED, summary, expected, found, next_step)

    @property
    def accepted(self) -> bool:
        return self.outcome in (Outcome.VERIFIED, Outcome.EVIDENCED)

    @property
    def reasons(self) -> list[str]:
        place = f" in {self.source}" if self.source else ""
        lines = [
            self.summary,
            f"Expected: {self.expected}.",
            f"Found{place}: {self.found}.",
            f"Next: {self.next_step}.",
        ]
        return [mask(line) for line in lines]
