"""Partial credit for a homework's test cell, with a reason for each point lost."""

from collections.abc import Iterator
from contextlib import contextmanager


class _Mismatch(AssertionError):
    pass


def expect(holds: object, expected: object, found: object) -> None:
    if not holds:
        raise _Mismatch(f"Expected: {expected}.\n  Found: {found}.")


class Marks:
    """Counts down from full marks, so a right answer validates while some parts are hidden."""

    def __init__(self, points: float) -> None:
        self.score = float(points)

    @contextmanager
    def part(self, points: float, title: str, next_step: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.score -= points
            if isinstance(error, _Mismatch):
                reason = str(error)
            else:
                reason = f"Expected: an answer.\n  Found: {type(error).__name__} {error}"
            print(f"0/{points:g} {title}\n  {reason}\n  Next: {next_step}.")
        else:
            print(f"{points:g}/{points:g} {title}")
