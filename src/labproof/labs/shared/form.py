"""An import path that released notebooks use."""

from labproof.lesson.form import Form

__all__ = ["Form"]
