"""Whether an answer's result is the solution's, whatever container or type of number it is in."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

_EXACT = (type(None), str, bytes, Set)


class NotComparable(Exception):
    """The solution's result is not data. The text is the name of its type."""


@dataclass(frozen=True)
class Tolerance:
    share: float  # of the expected number
    amount: float  # on top of that, which matters for a number near 0


def magnitude(result: Any) -> float:
    """Return the size of the largest finite number in a result, or 0 if it has none."""
    if isinstance(result, Mapping):
        return magnitude(list(result.values()))
    if isinstance(result, list | tuple):
        return max(map(magnitude, result), default=0)
    try:
        sizes = np.abs(_as_array(result).astype(complex))
    except (TypeError, ValueError, OverflowError):
        return 0
    return float(np.max(sizes, where=np.isfinite(sizes), initial=0))


def is_like(found: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Whole numbers and texts must be equal. Other numbers may be off by the tolerance."""
    if hasattr(type(expected), "to_dict") and hasattr(type(expected), "index"):  # pandas
        is_same_kind = isinstance(found, type(expected))
        return is_same_kind and is_like(_labelled(found), _labelled(expected), tolerance)
    if isinstance(expected, _EXACT):
        return _is_equal(found, expected)
    if isinstance(expected, Mapping):
        if not isinstance(found, Mapping) or set(found) != set(expected):
            return False
        return all(is_like(found[key], value, tolerance) for key, value in expected.items())
    if isinstance(expected, Sequence):
        return _are_items_like(found, expected, tolerance)
    if isinstance(expected, Number) or hasattr(type(expected), "__array__"):
        return _are_numbers_like(found, expected, tolerance)
    if type(expected).__module__ in ("datetime", "pathlib"):
        return _is_equal(found, expected)
    raise NotComparable(type(expected).__name__)


def _labelled(table: Any) -> list[Any]:
    columns = list(getattr(table, "columns", []))
    return [list(map(str, table.index)), list(map(str, columns)), table.to_numpy(na_value=np.nan)]


def _is_equal(found: Any, expected: Any) -> bool:
    is_equal = expected == found
    return isinstance(is_equal, bool | np.bool_) and bool(is_equal)


def _are_items_like(found: Any, expected: Sequence[Any], tolerance: Tolerance) -> bool:
    is_array = hasattr(type(found), "__array__") and np.ndim(found) > 0
    if isinstance(found, str | bytes) or not (isinstance(found, Sequence) or is_array):
        return False
    if len(found) != len(expected):
        return False
    return all(is_like(*pair, tolerance) for pair in zip(found, expected, strict=True))


def _are_numbers_like(found: Any, expected: Any, tolerance: Tolerance) -> bool:
    wanted = _as_array(expected)
    if wanted.ndim and wanted.dtype.kind not in "biufc":
        return _are_items_like(found, wanted.tolist(), tolerance)
    try:
        given = _as_array(found)
        if given.shape != wanted.shape:
            return False
        if wanted.dtype.kind in "biuMm" or isinstance(expected, int):
            return bool(np.all(given == wanted))
        if given.dtype.kind in "SU" or (given.dtype.kind == "O" and None in given):
            return False  # NumPy would read "0.5" as a number, and None as NaN
        given, wanted = given.astype(complex), wanted.astype(complex)
    except (TypeError, ValueError, OverflowError):  # such as for rows of unequal lengths
        return wanted.ndim == 0 and not isinstance(found, Sequence) and _is_equal(found, expected)
    with np.errstate(all="ignore"):
        return bool(np.allclose(given, wanted, tolerance.share, tolerance.amount, equal_nan=True))


def _as_array(value: Any) -> np.ndarray[Any, Any]:
    if type(value).__module__.startswith("torch"):
        value = value.detach().cpu()
        value = value.double() if value.is_floating_point() else value  # NumPy has no bf16
    return np.asarray(value)
