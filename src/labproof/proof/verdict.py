"""The grader's conclusion about a proof, with its reasons."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from labproof.proof.masking import mask


class Outcome(StrEnum):
    """What a proof can earn, from best to worst."""

    VERIFIED = "verified"
    EVIDENCED = "evidenced"
    REVIEW = "review"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Verdict:
    """An outcome and the reasons for it. A course's records store these fields by name."""

    outcome: Outcome
    summary: str
    expected: str
    found: str
    next_step: str
    source: str = ""  # the name of the document that it is about
    lines: str = ""  # the lines of that document that decided it
    in_picture: bool = False  # whether OCR read them
    runs: tuple[str, ...] = ()  # marks that only copies of the same run share
    about_a_log: bool = False  # and no proof block, so that it earns `evidenced` at best

    @classmethod
    def verified(cls, summary: str, *, expected: str, found: str) -> Self:
        """Return a verdict that accepts the proof."""
        return cls(Outcome.VERIFIED, summary, expected=expected, found=found, next_step="nothing")

    @classmethod
    def review(cls, summary: str, *, expected: str, found: str, next_step: str) -> Self:
        """Return a verdict that waits for a person."""
        return cls(Outcome.REVIEW, summary, expected=expected, found=found, next_step=next_step)

    @classmethod
    def rejected(cls, summary: str, *, expected: str, found: str, next_step: str) -> Self:
        """Return a verdict that refuses the proof."""
        return cls(Outcome.REJECTED, summary, expected=expected, found=found, next_step=next_step)

    @property
    def accepted(self) -> bool:
        return self.outcome in (Outcome.VERIFIED, Outcome.EVIDENCED)

    @property
    def reasons(self) -> list[str]:
        """The four sentences that a student reads, with secrets and addresses masked."""
        place = f" in {self.source}" if self.source else ""
        lines = [
            self.summary,
            f"Expected: {self.expected}.",
            f"Found{place}: {self.found}.",
            f"Next: {self.next_step}.",
        ]
        # A file's name or its text can hold what no database stores.
        return [mask(line).encode(errors="replace").decode().replace("\0", "?") for line in lines]
