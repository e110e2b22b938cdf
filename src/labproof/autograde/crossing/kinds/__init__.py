"""The types whose values cross as copies. Any other object stays where it is."""

from __future__ import annotations

from ..names import MAIN, already_loaded
from . import arrays, formulas, frames, standard
from .kind import Kind

_KINDS = [*standard.KINDS, *arrays.KINDS, *frames.KINDS, *formulas.KINDS]
BY_TAG = {kind.tag: kind for kind in _KINDS}
_FOUND: dict[type, Kind | None] = {}


def kind_of(cls: type) -> Kind | None:
    """Return the first kind that this very class is of. Being a subclass is not enough."""
    if cls not in _FOUND:
        _FOUND[cls] = _search(cls)
    return _FOUND[cls]


def _search(cls: type) -> Kind | None:
    is_a_librarys = cls.__module__ != MAIN or hasattr(cls, "is_Function")  # SymPy's f of f(x)
    for kind in _KINDS:
        of = already_loaded(kind.of) if isinstance(kind.of, str) else kind.of
        if cls is of:
            return kind
        if kind.is_a_family and is_a_librarys and of is not None and issubclass(cls, of):
            return kind
    return None


def inherited_kind(cls: type) -> Kind | None:
    """Return the kind of the nearest base class that has one."""
    return next(filter(None, map(kind_of, cls.__mro__)), None)
