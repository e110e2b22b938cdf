"""Recovering a proof block from OCR's reading of it.

Only slips that OCR makes are tried, and only the block's checksum accepts a result. So a changed
word stays changed, and a recovered block is exactly the one that was printed.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from labproof.proof import block
from labproof.proof.escapes import STRAIGHT_QUOTES
from labproof.proof.record import Proof

# Pairs of characters of which OCR may read either as the other.
_DIGITS_ALIKE = ("0O", "0o", "08", "1l", "1I", "lI", "1i", "5S", "2Z", "8B", "6b", "9g", "9q")
_PUNCTUATION_ALIKE = ("'\"", ".,", ":;", "-_")
_CASES_ALIKE = ("cC", "oO", "pP", "sS", "uU", "vV", "wW", "xX", "zZ", "kK")
_ALIKE_IN_FIELDS = _DIGITS_ALIKE + _PUNCTUATION_ALIKE + _CASES_ALIKE
_ALIKE_IN_CODE = ("MN", "MH", "NH", "NW", "MW", "HW", "KX", "EF", "PF", "PR", "A4")
_SPECKS = "~^*·´"  # what OCR makes of noise in a picture
_MOST_OFTEN_MISREAD = re.compile('[01lIO"]')

_LOST_UNDERSCORE = re.compile(r"\b(sentence|seq|measured|measured.median|measured.max) (?=[a-z])")
_REVISION = re.compile(r'(?<=")[0-9a-fOolI]{38,42}')
_LETTERS_TO_DIGITS = str.maketrans("OolI", "0011")

_MAX_LINES = 40
_MAX_TEXTS = 200
_MAX_TEXTS_CORRECTED = 12
_MAX_TRIES = 30_000


@dataclass(frozen=True, order=True)
class _Correction:
    """The undoing of one slip that OCR may have made."""

    start: int
    end: int
    replacement: str

    def apply(self, text: str) -> str:
        return text[: self.start] + self.replacement + text[self.end :]


def mend(readings: Sequence[Sequence[str]], persist: bool) -> Proof | None:
    """Return the proof whose block was read, or None if no way to read it fits its checksum.

    `readings` holds one or more readings of each line between the markers, the likeliest first.
    With `persist`, OCR's usual slips are tried too, which is slow.
    """
    if len(readings) > _MAX_LINES:
        return None
    options = [_distinct_tidy_readings(line) for line in readings]
    texts = list(itertools.islice(_likeliest_texts(options), _MAX_TEXTS))
    candidates: Iterator[str] = iter(texts)
    if persist:
        candidates = itertools.chain(texts, _corrected_once(texts), _corrected_twice(texts[0]))
    for text in itertools.islice(candidates, _MAX_TRIES):
        try:
            return block.parse(text)
        except block.DamagedBlock:
            continue
    return None


def _distinct_tidy_readings(readings: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(_tidy(reading) for reading in readings))


def _tidy(line: str) -> str:
    """Undo the slips that can be told from the line alone."""
    line = line.replace("''", '"').translate(STRAIGHT_QUOTES)
    letters = line.replace(" ", "").upper()
    code_letters = [char for char in letters if char in block.ALPHABET]
    is_code = '"' not in line and len(code_letters) > 0.9 * len(letters)
    if is_code:
        return "".join(char for char in letters if char.isalnum())
    line = re.sub(r"'$", '"', line)
    line = _LOST_UNDERSCORE.sub(r"\1_", line)
    return _REVISION.sub(lambda revision: revision[0].translate(_LETTERS_TO_DIGITS), line)


def _likeliest_texts(options: list[list[str]]) -> Iterator[str]:
    """Yield each choice of one reading for each line, by how many are not the line's first."""
    doubtful_lines = [number for number, readings in enumerate(options) if len(readings) > 1]
    for count in range(len(doubtful_lines) + 1):
        for changed_lines in itertools.combinations(doubtful_lines, count):
            choices = []
            for number, (first, *others) in enumerate(options):
                choices.append(others if number in changed_lines else [first])
            for lines in itertools.product(*choices):
                yield "\n".join(lines)


def _corrected_once(texts: list[str]) -> Iterator[str]:
    for text in texts[:_MAX_TEXTS_CORRECTED]:
        for correction in _corrections(text):
            yield correction.apply(text)


def _corrected_twice(text: str) -> Iterator[str]:
    likely = sorted(
        correction
        for correction in _corrections(text)
        if _MOST_OFTEN_MISREAD.search(correction.replacement)
    )
    for earlier, later in itertools.combinations(likely, 2):
        if earlier.end <= later.start:
            yield earlier.apply(later.apply(text))  # in this order, no position shifts


def _corrections(text: str) -> Iterator[_Correction]:
    """Yield each single change that would undo one of OCR's usual slips."""
    code_start = text.rfind('"') + 1
    for place, char in enumerate(text + "\n"):
        if char == "\n":
            # The end of a line may have lost its punctuation, or gained a character.
            yield _Correction(place, place, '"')
            yield _Correction(place, place, '."')
            yield _Correction(max(place - 1, 0), place, "")
        elif char in _SPECKS:
            yield _Correction(place, place + 1, "")
        elif char != " ":
            is_in_code = place >= code_start
            pairs = _ALIKE_IN_CODE if is_in_code else _ALIKE_IN_FIELDS
            for pair in pairs:
                if char in pair:
                    yield _Correction(place, place + 1, pair.replace(char, ""))
            # One of a repeated character is easily lost.
            is_repeated = text.startswith(char, place + 1)
            if is_in_code or char.isdigit() or is_repeated:
                yield _Correction(place, place, char)
