"""An import path that released notebooks use."""

from labproof.lesson.claims import BadClaim, some_text, within

__all__ = ["BadClaim", "some_text", "within"]
