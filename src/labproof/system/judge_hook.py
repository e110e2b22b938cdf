"""Where a test's generated cases meet the judge.

It lies below both, so that the judge need not import `labproof.lesson`, and NumPy with it.
"""

from typing import Any, Protocol

# In the metadata of an output: a text that feedback shows even if hidden lines made it.
SHOWN_KEY = "labproof_shown"
# Set while the source notebook runs as a trial.
TRIAL_VARIABLE = "LABPROOF_TRIAL"


class NoJudge(BaseException):
    """A test needs the solution, and is being graded unsealed. No part of it may swallow this."""


class Judge(Protocol):
    seed: str

    def name_of(self, answer: Any) -> str:
        """Return the variable in which the test found the student's function, or ""."""

    def solution(self, name: str) -> Any:
        """Return what the source notebook has under this name, or None."""

    def show(self, text: str) -> None:
        """Put this in the student's feedback."""

    def refuse(self, reason: str) -> BaseException:
        """Leave the test to a person, and return the error to raise."""


judge: Judge | None = None  # only ever set in the judge's own process
