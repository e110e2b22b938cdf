"""An import path that released labs use."""

from labproof.lesson.lab import Lab

__all__ = ["Lab"]
