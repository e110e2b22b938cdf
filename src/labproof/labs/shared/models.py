"""An import path that labs written for the first release may use."""

from labproof.lesson.models import Model

__all__ = ["Model"]
