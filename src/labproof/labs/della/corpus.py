"""Reading a corpus as people save it: CSV with any separator, or JSON Lines."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.labs.della.languages import Language
from labproof.lesson.claims import is_utf8
from labproof.proof.logs.terminal import plain_text
from labproof.system.tables import Headings, Row, Table, csv_text, match_columns, read_table

MAX_MIB = 200
MAX_CHARACTERS = 2000
# 96 sentences that were written, and translated, by a language model for this kit.
_KIT_CORPUS = Path(__file__).with_name("corpus.csv")
_SOURCE_HEADINGS = ("source", "src", "sourcetext", "text", "sentence")
_REFERENCE_HEADINGS = ("reference", "ref", "target", "tgt", "translation")
_CODE_FENCE = re.compile(r"(?m)^```\w*$")  # as when a corpus is pasted from a page
_QUOTED_CELL = re.compile(r'"(?P<inside>(?:[^"]++|"")*+)"')
_BYTE_ORDER_MARK = "\ufeff"  # by which Excel knows UTF-8


@dataclass(frozen=True)
class Line:
    """A sentence to translate, and a good translation of it if the corpus has one."""

    source: str
    reference: str = ""


def read_corpus(path: str, source: Language, target: Language) -> list[Line]:
    """Return the lines of a corpus file. An empty `path` means the kit's own English lines."""
    if not path:
        return _read_kit_corpus(source, target)
    file = Path(path).expanduser()
    if not file.is_file():
        raise LabproofError(f"There is no file {file.absolute()}. For a job, add --send {path}.")
    if file.stat().st_size > MAX_MIB * 2**20:
        raise LabproofError(f"{path} is over {MAX_MIB} MiB. Split it.")
    headings = {
        "source": (source.code, source.name.lower(), *_SOURCE_HEADINGS),
        "reference": (target.code, target.name.lower(), *_REFERENCE_HEADINGS),
    }
    try:
        lines = _read_file(file, headings)
    except UnicodeDecodeError as error:
        raise LabproofError(f"{path} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    except (csv.Error, LabproofError) as error:
        raise LabproofError(f"{path}: {error}") from error
    if not lines:
        raise LabproofError(f"{path} has no lines to translate.")
    return lines


def write_translations(path: Path, lines: Sequence[Line], translations: Sequence[str]) -> None:
    """Write a CSV file with each line's source, translation and reference."""
    rows = [("source", "translation", "reference")]
    for line, translation in zip(lines, translations, strict=True):
        rows.append((line.source, translation, line.reference))
    write_atomically(path, _BYTE_ORDER_MARK + csv_text(rows))


def _read_kit_corpus(source: Language, target: Language) -> list[Line]:
    if source.code != "en":
        raise LabproofError("The kit's corpus is English. Set corpus to a file of your own.")
    lines = read_corpus(str(_KIT_CORPUS), source, target)
    if target.code == "de":
        return lines
    return [Line(line.source) for line in lines]  # its references are German


def _read_file(file: Path, headings: Headings) -> list[Line]:
    text = unicodedata.normalize("NFC", file.read_text(encoding="utf-8-sig"))
    text = _CODE_FENCE.sub("", text)
    if text.lstrip().startswith("{") or file.suffix.lower() in (".jsonl", ".ndjson"):
        return list(_json_lines(text, headings))
    return list(_csv_lines(text, headings))


def _csv_lines(text: str, headings: Headings) -> Iterator[Line]:
    table = read_table(text, headings, needed="source")
    if table is None:
        raise LabproofError(
            f"it has nothing called {_names_for_the_source(headings)}. "
            "Put such a heading above the sentences."
        )
    file_lines = text.split("\n")
    heading_text = file_lines[table.heading.line - 1]
    # In such files a sentence may begin with a quote of its own, or hold commas without any.
    if len(table.heading.cells) == 1 or "\t" in heading_text:
        table = replace(table, body=_rows_split_at_tabs(file_lines, below=table.heading.line))
    _check_quotes_are_closed(table)

    for entry in table.entries():
        if entry.has_extra_cells:
            raise LabproofError(
                f"line {entry.line} has more cells than the heading. Put quotes round a sentence "
                "that holds the separator."
            )
        source = entry.values.get("source", "")
        yield _checked_line(entry.line, source, entry.values.get("reference", ""))


def _rows_split_at_tabs(file_lines: list[str], below: int) -> list[Row]:
    """Return one row for each line below the line with this number."""
    rows = []
    for number, line in enumerate(file_lines[below:], start=below + 1):
        cells = [_unquoted(cell.strip(), number) for cell in line.split("\t")]
        rows.append(Row(number, cells))
    return rows


def _unquoted(cell: str, line_number: int) -> str:
    if cell.startswith('"') and cell.count('"') % 2 == 1:
        raise _open_quote_error(line_number)
    if quoted := _QUOTED_CELL.fullmatch(cell):
        return quoted["inside"].replace('""', '"')
    return cell


def _check_quotes_are_closed(table: Table) -> None:
    """Refuse a row that spans several lines and lacks cells: an open quote has swallowed them."""
    first_line = table.heading.line + 1
    for row in table.body:
        if row.line > first_line and len(row.cells) < len(table.heading.cells):
            raise _open_quote_error(first_line)
        first_line = row.line + 1


def _open_quote_error(number: int) -> LabproofError:
    return LabproofError(f"a quote on line {number} is not closed. Keep each sentence on one line.")


def _json_lines(text: str, headings: Headings) -> Iterator[Line]:
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        record = _json_record(line, number)
        values = list(record.values())
        columns = match_columns(list(record), headings)
        fields = {field: values[place] for field, place in columns.items()}
        if "source" not in fields:
            raise LabproofError(
                f"line {number} has nothing called {_names_for_the_source(headings)}. "
                "Name its sentence so."
            )
        reference = fields.get("reference")
        yield _checked_line(number, fields["source"], "" if reference is None else reference)


def _json_record(line: str, number: int) -> dict[str, object]:
    problem = f"line {number} is no JSON object. Write one on each line."
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise LabproofError(problem) from error
    if not isinstance(record, dict):
        raise LabproofError(problem)
    # The hub's translation data sets nest the pair under this key.
    nested = record.get("translation")
    return nested if isinstance(nested, dict) else record


def _names_for_the_source(headings: Headings) -> str:
    code, name, *_ = headings["source"]
    return f"{code}, {name}, source or text"


def _checked_line(number: int, source: object, reference: object) -> Line:
    no_sentence = f"line {number} has no sentence. Fill it in or remove it."
    if not isinstance(source, str) or not isinstance(reference, str):
        raise LabproofError(no_sentence)
    line = Line(_cleaned(source), _cleaned(reference))
    if not line.source:
        raise LabproofError(no_sentence)
    if len(line.source) > MAX_CHARACTERS:
        raise LabproofError(f"line {number} is over {MAX_CHARACTERS:,} characters. Split it.")
    if not is_utf8(line.source + line.reference):
        raise LabproofError(f"line {number} holds half a character. Type it again.")
    return line


def _cleaned(text: str) -> str:
    """Return the text on one line, without a terminal's control codes or doubled spaces."""
    on_one_line = " ".join(text.split())
    without_codes = plain_text(on_one_line).replace("\0", "")
    return " ".join(without_codes.split())
