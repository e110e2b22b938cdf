"""Reading a corpus as people save it: CSV with any separator, or JSON Lines."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.labs.della.languages import Language
from labproof.proof.logs.terminal import plain_text
from labproof.system.tables import csv_text, find_columns, find_table

MAX_BYTES = 200 * 2**20
MAX_CHARACTERS = 2000
# 96 sentences that were written, and translated, by a language model for this kit.
_OWN = Path(__file__).with_name("corpus.csv")


@dataclass(frozen=True)
class Line:
    source: str
    reference: str = ""


def read_corpus(path: str, source: Language, target: Language) -> list[Line]:
    """With no path, the kit's own English lines."""
    if not path:
        if source.code != "en":
            raise LabproofError("The kit's corpus is English. Set corpus to a file of your own.")
        lines = read_corpus(str(_OWN), source, target)
        return lines if target.code == "de" else [Line(line.source) for line in lines]
    file = Path(path).expanduser()
    if not file.is_file():
        raise LabproofError(f"There is no file {file.absolute()}. For a job, add --send {path}.")
    if file.stat().st_size > MAX_BYTES:
        raise LabproofError(f"{path} is over {MAX_BYTES >> 20} MiB. Split it.")
    headings = {
        "source": f"{source.code} {source.name.lower()} source src sourcetext text sentence",
        "reference": f"{target.code} {target.name.lower()} reference ref target tgt translation",
    }
    try:
        text = unicodedata.normalize("NFC", file.read_text(encoding="utf-8-sig"))
        text = re.sub(r"(?m)^```\w*$", "", text)  # as when it is pasted from a page
        is_json = text.lstrip().startswith("{") or file.suffix.lower() in (".jsonl", ".ndjson")
        lines = [_checked(*row) for row in (_json_rows if is_json else _csv_rows)(text, headings)]
    except UnicodeDecodeError as error:
        raise LabproofError(f"{path} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    except (csv.Error, LabproofError) as error:
        raise LabproofError(f"{path}: {error}") from error
    if not lines:
        raise LabproofError(f"{path} has no lines to translate.")
    return lines


def write_translations(path: Path, lines: Sequence[Line], translations: Sequence[str]) -> None:
    pairs = zip(lines, translations, strict=True)
    rows = [(line.source, translation, line.reference) for line, translation in pairs]
    write_atomically(path, "\ufeff" + csv_text([("source", "translation", "reference"), *rows]))


def _no_column(headings: dict[str, str]) -> str:
    return f"has nothing called {', '.join(headings['source'].split()[:3])} or text"


def _csv_rows(text: str, headings: dict[str, str]) -> Iterator[tuple[int, object, object]]:
    if not (table := find_table(text, headings, "source")):
        raise LabproofError(f"it {_no_column(headings)}. Put such a heading above the sentences.")
    ((heading_line, heading), *rows), columns = table
    lines = text.split("\n")
    # In such files a sentence may begin with a quote of its own, or hold commas without any.
    if len(heading) == 1 or "\t" in lines[heading_line - 1]:
        below = enumerate(lines[heading_line:], heading_line + 1)
        rows = [(n, [_unquoted(n, cell.strip()) for cell in line.split("\t")]) for n, line in below]
    before = heading_line
    for number, row in rows:
        if number > before + 1 and len(row) < len(heading):
            raise _open_quote(before + 1)
        before = number
        if any(row[len(heading) :]):
            raise LabproofError(
                f"line {number} has more cells than the heading. Put quotes round a sentence "
                "that holds the separator."
            )
        if any(row) and row != heading:
            cells = {field: row[place] for field, place in columns.items() if place < len(row)}
            yield number, cells.get("source", ""), cells.get("reference", "")


def _unquoted(number: int, cell: str) -> str:
    if cell.startswith('"') and cell.count('"') % 2:
        raise _open_quote(number)
    is_quoted = re.fullmatch(r'"(?:[^"]++|"")*+"', cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _open_quote(number: int) -> LabproofError:
    return LabproofError(f"a quote on line {number} is not closed. Keep each sentence on one line.")


def _json_rows(text: str, headings: dict[str, str]) -> Iterator[tuple[int, object, object]]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            # The hub's translation data sets nest the pair under this key.
            record = (
                record["translation"] if isinstance(record.get("translation"), dict) else record
            )
        except (ValueError, AttributeError, RecursionError) as error:
            raise LabproofError(
                f"line {number} is no JSON object. Write one on each line."
            ) from error
        columns, values = find_columns(list(record), headings), list(record.values())
        if "source" not in columns:
            raise LabproofError(f"line {number} {_no_column(headings)}. Name its sentence so.")
        reference = values[columns["reference"]] if "reference" in columns else None
        yield number, values[columns["source"]], "" if reference is None else reference


def _checked(number: int, source: object, reference: object) -> Line:
    source, reference = (_clean(t) if isinstance(t, str) else None for t in (source, reference))
    if not isinstance(source, str) or not isinstance(reference, str) or not source:
        raise LabproofError(f"line {number} has no sentence. Fill it in or remove it.")
    if len(source) > MAX_CHARACTERS:
        raise LabproofError(f"line {number} is over {MAX_CHARACTERS:,} characters. Split it.")
    if any("\ud800" <= character <= "\udfff" for character in source + reference):
        raise LabproofError(f"line {number} holds half a character. Type it again.")
    return Line(source, reference)


def _clean(text: str) -> str:
    return " ".join(plain_text(" ".join(text.split())).replace("\0", "").split())
