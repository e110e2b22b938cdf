"""An import path that released notebooks use."""

from labproof.lesson.backends import BACKENDS, Backend, choose_backend

__all__ = ["BACKENDS", "Backend", "choose_backend"]
