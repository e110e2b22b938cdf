"""An import path that released notebooks use."""

from labproof.lesson.drawn_numbers import drawn_array

__all__ = ["drawn_array"]
