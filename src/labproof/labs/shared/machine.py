"""An import path that released notebooks use."""

from labproof.labs.doctor import examine

__all__ = ["examine"]
