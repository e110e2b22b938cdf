"""An import path that released notebooks use."""

from labproof.lesson.timing import Timing, measure

__all__ = ["Timing", "measure"]
