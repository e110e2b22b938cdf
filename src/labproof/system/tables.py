"""Tables as spreadsheets save and open them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

# For each field, the headings that mean it, best first, without case, spaces or punctuation.
Headings = Mapping[str, Sequence[str]]

_SEPARATORS = (",", ";", "\t", "|")
_ROWS_SEARCHED_FOR_A_HEADING = 50
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Row:
    line: int  # of the file, on which the row ends
    cells: list[str]


@dataclass(frozen=True)
class Entry:
    """One row of a table's body, by field. A field that a short row lacks is left out."""

    line: int
    values: dict[str, str]
    has_extra_cells: bool  # beyond the heading's, as when a value holds an unquoted separator


@dataclass(frozen=True)
class Table:
    heading: Row
    body: Sequence[Row]
    columns: Mapping[str, int]  # each field's place in a row
    rows_above: int = 0  # those before the heading, such as a title

    def entries(self) -> Iterator[Entry]:
        """Yield the body's rows, skipping empty ones and those that repeat the heading."""
        width = len(self.heading.cells)
        for row in self.body:
            if not any(row.cells) or row.cells == self.heading.cells:
                continue
            values = {
                field: row.cells[place]
                for field, place in self.columns.items()
                if place < len(row.cells)
            }
            yield Entry(row.line, values, has_extra_cells=any(row.cells[width:]))


def read_table(text: str, headings: Headings, needed: str) -> Table | None:
    """Return the table in `text` that has a column for the field `needed`, or None.

    The separator and the heading row are those that show most fields. Of equals, the highest wins.
    """
    candidates = []
    for separator in _SEPARATORS:
        rows = _split(text, separator)
        for place, row in enumerate(rows[:_ROWS_SEARCHED_FOR_A_HEADING]):
            columns = match_columns(row.cells, headings)
            if needed in columns:
                body = rows[place + 1 :]
                candidates.append(Table(row, body, columns, rows_above=place))
    if not candidates:
        return None
    most_fields = max(len(table.columns) for table in candidates)
    fullest = [table for table in candidates if len(table.columns) == most_fields]
    return min(fullest, key=lambda table: table.rows_above)


def match_columns(cells: Sequence[str], headings: Headings) -> dict[str, int]:
    """Return the place among `cells` of each field's best heading. No two fields share a place."""
    words = [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]
    columns: dict[str, int] = {}
    for field, names in headings.items():
        places = [words.index(name) for name in names if name in words]
        if places and places[0] not in columns.values():
            columns[field] = places[0]
    return columns


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return the rows as CSV in which no cell is a formula."""
    out = io.StringIO()
    writer = csv.writer(out)
    for row in rows:
        writer.writerow(_not_a_formula(value) for value in row)
    return out.getvalue()


def _split(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [Row(reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader]


def _not_a_formula(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run. A lone dash is harmless."""
    if isinstance(value, str) and value != "-" and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
