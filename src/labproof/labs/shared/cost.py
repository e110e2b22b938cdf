"""An import path that released notebooks use."""

from labproof.lesson.cost import Link, Roofline

__all__ = ["Link", "Roofline"]
