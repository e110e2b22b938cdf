"""A short way across for NumPy's arrays of numbers and its single numbers, which most calls carry.

They could cross as their kinds do, part by part, but that takes five times as long.
"""

from __future__ import annotations

import re
from functools import lru_cache
from importlib import import_module
from typing import Any

from .kinds import BY_TAG, kind_of
from .kinds.kind import checked, checked_shape
from .wire import MOST_RAW_BYTES

ARRAY_KIND = BY_TAG["numpy:ndarray"]
SCALAR_KIND = BY_TAG["numpy:generic"]

# No such type holds pointers, so any bytes may be read as it.
_NUMERIC_CODE = re.compile(r"[<>|][biufc]\d\d?")


def is_numeric_array(value: Any) -> bool:
    is_array = kind_of(type(value)) is ARRAY_KIND
    return is_array and bool(code_of(value.dtype)) and value.nbytes <= MOST_RAW_BYTES


@lru_cache(maxsize=64)
def code_of(dtype: Any) -> str:
    """Return a code such as `<f8` for a type of number, and "" for any other type."""
    return str(dtype.str) if _NUMERIC_CODE.fullmatch(dtype.str) and not dtype.names else ""


def build_array(raw: memoryview, code: str, order: str, is_writeable: bool, *shape: int) -> Any:
    array = _read(raw, code).reshape(checked_shape(shape), order=order).copy(order)
    if not is_writeable:
        array.flags.writeable = False
    return array


def build_number(raw: memoryview, code: str) -> Any:
    (number,) = _read(raw, code)
    return number


def _read(raw: memoryview, code: str) -> Any:
    from_buffer, dtype = _reader_for(code)
    return from_buffer(raw, dtype)


@lru_cache(maxsize=64)
def _reader_for(code: str) -> tuple[Any, Any]:
    if not _NUMERIC_CODE.fullmatch(checked(code, str)):
        raise TypeError("that is no type of number")
    numpy = import_module("numpy")
    return numpy.frombuffer, numpy.dtype(code)
