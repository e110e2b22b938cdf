"""Partial credit for a homework's test cell, with a reason for each point lost."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from labproof.system.packages import MissingPackage, missing_package, missing_package_named_in

# In the metadata of a test cell's result: the titles of the parts that were lost.
LOST_PARTS_KEY = "labproof_lost_parts"
# And outside the grader: the points of the parts that ran.
CHECKED_POINTS_KEY = "labproof_checked_points"


class Mismatch(AssertionError):
    pass


def expect(holds: object, expected: object, found: object) -> None:
    """Fail the current part unless `holds` is true, saying what was expected and what found."""
    if not holds:
        raise Mismatch(f"Expected: {expected}.\n  Found: {found}.")


class _Score(float):
    """A number that shows as any other does, and leaves the lost parts in its cell's result."""

    lost_parts: tuple[str, ...] = ()
    checked = 0.0
    unchecked = 0.0

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, object]]:
        # To any data here IPython adds the usual text/plain, which is what nbgrader scores.
        metadata: dict[str, object] = {LOST_PARTS_KEY: list(self.lost_parts)}
        if os.environ.get("NBGRADER_EXECUTION") == "autograde":
            return {}, metadata
        metadata[CHECKED_POINTS_KEY] = self.checked
        if self.unchecked <= 0:
            return {}, metadata
        print(points_here(max(self - self.unchecked, 0), self.checked, self.unchecked))
        # The number counts the hidden parts as won, so a student is not shown it.
        return {"text/html": "<span></span>"}, metadata


def points_here(won: float, checked: float, later: float) -> str:
    """Return the sentence in which a student is told a score that is not yet the whole."""
    here = f"{round(won, 2):g} of {round(checked, 2):g} points that can be checked here"
    if round(later, 2) <= 0:
        return f"{here}."
    return f"{here}; {round(later, 2):g} more are checked after you hand in."


class Marks:
    """The points of one test cell, which must end on `marks.score`.

    It counts down from full marks, so that a right answer validates while some parts are hidden.
    """

    def __init__(self, points: float) -> None:
        self._points_left = float(points)
        self._lost_parts: list[str] = []
        self._points = float(points)
        self._checked = 0.0

    @property
    def score(self) -> float:
        score = _Score(self._points_left)
        score.lost_parts = tuple(self._lost_parts)
        score.checked = self._checked
        score.unchecked = round(self._points - self._checked, 6)
        return score

    @score.setter
    def score(self, points: float) -> None:
        self._points_left = float(points)

    @contextmanager
    def part(self, points: float, title: str, next_step: str) -> Iterator[None]:
        """Run one check. If it raises, take off `points`, and print the reason and `next_step`."""
        self._checked += points
        try:
            yield
        except Exception as error:
            if is_missing_package(error):
                raise  # the installation is at fault, and the answer may well be right
            self._points_left -= points
            self._lost_parts.append(str(title))
            # Of a test's output, nbgrader's Validate shows only what went to stderr.
            stream = sys.stderr if os.environ.get("NBGRADER_VALIDATING") else sys.stdout
            print(f"0/{points:g} {title}\n  {reason_of(error)}\n  Next: {next_step}.", file=stream)
        else:
            print(f"{points:g}/{points:g} {title}")


def is_missing_package(error: Exception) -> bool:
    if isinstance(error, ImportError) and error.name:
        return missing_package(error.name) is not None
    if isinstance(error, ImportError):
        return missing_package_named_in(str(error)) is not None
    return isinstance(error, MissingPackage)


def reason_of(error: Exception) -> str:
    if isinstance(error, Mismatch):
        return str(error)
    return f"Expected: an answer.\n  Found: {type(error).__name__} {error}"
