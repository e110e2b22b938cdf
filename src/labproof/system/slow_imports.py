"""Sparing a process an import that is slow and that it has no use for."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


def without_iri_grammar() -> AbstractContextManager[None]:
    """Import nbformat under this, to save a second or more.

    nbformat imports jsonschema, which imports rfc3987_syntax if it can. That builds a grammar for
    a format that no notebook uses.
    """
    return without_importing("rfc3987_syntax")


@contextmanager
def without_importing(package: str) -> Iterator[None]:
    """Make a package seem not to be installed, unless it is loaded. Afterwards it imports again."""
    if package in sys.modules:
        yield
        return
    sys.modules[package] = None  # type: ignore[assignment]  # which makes its import fail
    try:
        yield
    finally:
        del sys.modules[package]
