"""An import path that released notebooks use."""

from labproof.lesson.claims import some_text, within

__all__ = ["some_text", "within"]
