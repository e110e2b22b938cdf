"""Tables as spreadsheets save and open them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

Rows = list[tuple[int, list[str]]]


def find_table(
    text: str, headings: Mapping[str, str], needed: str
) -> tuple[Rows, dict[str, int]] | None:
    """The numbered rows from the heading on, split by the separator that shows most headings."""
    candidates = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [" ".join(cell.split()) for cell in row]) for row in reader]
        for start, (_, row) in enumerate(rows[:50]):
            if needed in (columns := find_columns(row, headings)):
                candidates.append((len(columns), -start, rows, columns))
    if not candidates:
        return None
    _, start, rows, columns = max(candidates, key=lambda candidate: candidate[:2])
    return rows[-start:], columns


def find_columns(row: Sequence[str], headings: Mapping[str, str]) -> dict[str, int]:
    """`headings` has the words that mean each field, best first, without case or punctuation."""
    cells = [re.sub(r"[\W_]", "", cell.casefold()) for cell in row]
    columns: dict[str, int] = {}
    for field, names in headings.items():
        places = [cells.index(name) for name in names.split() if name in cells]
        if places and places[0] not in columns.values():
            columns[field] = places[0]
    return columns


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(map(_inert, row) for row in rows)
    return out.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula and value != "-" else value
