"""The data frames of pandas, and what they are made of."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from .kind import Kind, checked


def _pandas() -> Any:
    return import_module("pandas")


def _values(column: Any) -> Any:
    """Return a series' or an index's values: as NumPy's array, unless pandas has its own type."""
    is_numpys = isinstance(column.dtype, import_module("numpy").dtype)
    return column.to_numpy() if is_numpys else column.array


def _extension_parts(array: Any) -> list[Any]:
    if str(array.dtype) == "category":
        return [array.dtype, array.codes]
    return [array.dtype, *array]


def _extension_array(parts: list[Any]) -> Any:
    dtype, *values = parts
    if str(dtype) == "category":
        return _pandas().Categorical.from_codes(values[0], dtype=dtype)
    return _pandas().array(values, dtype=dtype)


def _dtype_parts(dtype: Any) -> list[Any]:
    return [dtype.categories, dtype.ordered] if str(dtype) == "category" else [str(dtype)]


def _dtype(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return _pandas().api.types.pandas_dtype(checked(parts[0], str))
    return _pandas().CategoricalDtype(*parts)


def _index_parts(index: Any) -> list[Any]:
    is_dated = isinstance(index, (_pandas().DatetimeIndex, _pandas().TimedeltaIndex))
    return [_values(index), index.name, index.freqstr if is_dated else None]


def _index(parts: list[Any]) -> Any:
    values, name, frequency = parts
    index = _pandas().Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
    if frequency:
        index.freq = checked(frequency, str)
    return index


def _multi_index_parts(index: Any) -> list[Any]:
    return [tuple(index.levels), tuple(index.codes), tuple(index.names)]


def _series(parts: list[Any]) -> Any:
    values, index, name = parts
    if len(values) != len(index):
        raise ValueError("a series must have a value for each label")
    return _pandas().Series(values, index=index, name=name, dtype=values.dtype)


def _frame_parts(frame: Any) -> list[Any]:
    return [frame.index, frame.columns, *(_values(column) for _, column in frame.items())]


def _frame(parts: list[Any]) -> Any:
    index, names, *columns = parts
    rows = _pandas().RangeIndex(len(index))
    series = {place: _series([values, rows, None]) for place, values in enumerate(columns)}
    frame = _pandas().DataFrame(series, index=rows)
    frame.index = index
    frame.columns = names
    return frame


def _refill(old: Any, new: Any) -> None:
    type(old).__init__(old, new)


KINDS = [
    Kind("pandas.api.typing:NAType", lambda _: [], lambda _: _pandas().NA),
    Kind("pandas.api.typing:NaTType", lambda _: [], lambda _: _pandas().NaT),
    Kind(
        "pandas:Timestamp",
        lambda time: [time.asm8, time.tz and str(time.tz)],
        lambda parts: (
            _pandas().Timestamp(parts[0], tz="UTC").tz_convert(parts[1])
            if parts[1]
            else _pandas().Timestamp(parts[0])
        ),
    ),
    Kind("pandas:Timedelta", lambda span: [span.asm8], lambda parts: _pandas().Timedelta(parts[0])),
    Kind(
        "pandas:Period",
        lambda period: [period.ordinal, period.freqstr],
        lambda parts: _pandas().Period(ordinal=parts[0], freq=parts[1]),
    ),
    Kind(
        "pandas:Interval",
        lambda interval: [interval.left, interval.right, interval.closed],
        lambda parts: _pandas().Interval(*parts),
    ),
    Kind("pandas.api.extensions:ExtensionDtype", _dtype_parts, _dtype, is_a_family=True),
    Kind(
        "pandas.api.extensions:ExtensionArray", _extension_parts, _extension_array, is_a_family=True
    ),
    Kind(
        "pandas:RangeIndex",
        lambda index: [index.start, index.stop, index.step, index.name],
        lambda parts: _pandas().RangeIndex(*parts[:3], name=parts[3]),
    ),
    Kind(
        "pandas:MultiIndex",
        _multi_index_parts,
        lambda parts: _pandas().MultiIndex(levels=parts[0], codes=parts[1], names=parts[2]),
    ),
    Kind("pandas:Index", _index_parts, _index, is_a_family=True),
    Kind(
        "pandas:Series",
        lambda series: [_values(series), series.index, series.name],
        _series,
        _refill,
    ),
    Kind("pandas:DataFrame", _frame_parts, _frame, _refill),
]
