"""Reading an instructor's table from a CSV file or an Excel workbook."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from zipfile import BadZipFile

from labproof.errors import LabproofError
from labproof.proof.logs.terminal import plain_text

if TYPE_CHECKING:
    from openpyxl.cell.read_only import ReadOnlyCell

MAX_BYTES = 16 * 2**20
Parsed = TypeVar("Parsed")


def read_sheet(path: Path, parse: Callable[[str], Parsed]) -> Parsed:
    """Return what `parse` makes of the file as CSV text. A mistake is reported with its name."""
    if path.stat().st_size > MAX_BYTES:
        raise LabproofError(f"{path} is over {MAX_BYTES >> 20} MiB, too large for a class's table.")
    try:
        is_workbook = path.suffix.lower() == ".xlsx"
        text = _sheet_as_csv(path) if is_workbook else path.read_text("utf-8-sig")
        return parse(unicodedata.normalize("NFC", plain_text(text).replace("\0", "")))
    except UnicodeDecodeError as error:
        raise LabproofError(f"{path} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    except (csv.Error, LabproofError) as error:
        raise LabproofError(f"{path}: {error}") from error


def _sheet_as_csv(path: Path) -> str:
    """Return the sheet that an Excel workbook was saved open at, as CSV."""
    import openpyxl

    out = io.StringIO()
    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            for row in book.active.iter_rows(max_col=100):
                csv.writer(out).writerow(_displayed(cell) for cell in row)
                if out.tell() > MAX_BYTES:
                    raise LabproofError("the sheet is too large for a class's table.")
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise LabproofError("it is not a readable workbook. Save it as “CSV UTF-8”.") from error
    return out.getvalue()


def _displayed(cell: "ReadOnlyCell") -> str:
    """Return a cell's text, with the leading zeros that Excel shows an id such as 007 with."""
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value)
