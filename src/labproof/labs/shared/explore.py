"""An import path that released notebooks use."""

from labproof.lesson.widgets import explore

__all__ = ["explore"]
