"""Sparing a process an import that is slow and that it has no use for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_IRI_GRAMMAR = "rfc3987_syntax"


@contextmanager
def without_iri_grammar() -> Iterator[None]:
    """Import nbformat under this, to save a second or more.

    nbformat imports jsonschema, which imports rfc3987_syntax if it can. That builds a grammar for
    a format that no notebook uses. Afterwards the package can be imported as usual.
    """
    if _IRI_GRAMMAR in sys.modules:
        yield
        return
    sys.modules[_IRI_GRAMMAR] = None  # type: ignore[assignment]  # which makes its import fail
    try:
        yield
    finally:
        del sys.modules[_IRI_GRAMMAR]
