"""Grades as a file."""

import csv
import io
import json
from collections.abc import Callable, Iterable
from dataclasses import fields

from labproof.course.grades import Standing


def as_json(rows: list[Standing]) -> str:
    return json.dumps([vars(row) for row in rows], indent=1) + "\n"


def as_csv(rows: list[Standing]) -> str:
    table = ((vars(row) | {"reasons": " ".join(row.reasons)}).values() for row in rows)
    return _table([[column.name for column in fields(Standing)], *table])


FORMATS: dict[str, Callable[[list[Standing]], str]] = {"csv": as_csv, "json": as_json}


def _table(rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(map(_inert, row) for row in rows)
    return out.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
