"""An import path that released notebooks use."""

from labproof.lesson.marks import Marks, expect

__all__ = ["Marks", "expect"]
