"""Recovering a proof block from OCR's reading of it.

Only slips that OCR makes are tried, and only the block's checksum accepts a result. So a changed
word stays changed, and a recovered block is exactly the one that was printed.
"""

import itertools
import re
from collections.abc import Iterator, Sequence

from labproof.proof import block
from labproof.proof.escapes import STRAIGHT_QUOTES
from labproof.proof.record import Proof

_LOOK_ALIKE = "0O 0o 08 1l 1I lI 1i 5S 2Z 8B 6b 9g 9q '\" ., :; -_ cC oO pP sS uU vV wW xX zZ kK"
_LOOK_ALIKE_CODE = "MN MH NH NW MW HW KX EF PF PR A4"
_SPECKS = "~^*·´"
_HEX = str.maketrans("OolI", "0011")
_MAX_READINGS = 200
_MAX_TRIES = 30_000
_MAX_LINES = 40

_Slip = tuple[int, int, str]  # replace the text from here to there with this


def mend(readings: Sequence[Sequence[str]], persist: bool) -> Proof | None:
    """`readings` has one or more for each line between the markers. `persist` tries slips too."""
    if len(readings) > _MAX_LINES:
        return None
    options = [list(dict.fromkeys(map(_tidy, line))) for line in readings]
    texts = ["\n".join(lines) for lines in itertools.islice(_likeliest(options), _MAX_READINGS)]
    candidates = itertools.chain(texts, _corrections(texts) if persist else ())
    for text in itertools.islice(candidates, _MAX_TRIES):
        try:
            return block.parse(text)
        except block.DamagedBlock:
            continue
    return None


def _likeliest(options: list[list[str]]) -> Iterator[list[str]]:
    """Each choice of one reading for each line, those nearest the first reading first."""
    doubtful = [number for number, line in enumerate(options) if len(line) > 1]
    for count in range(len(doubtful) + 1):
        for changed in itertools.combinations(doubtful, count):
            choices = (line[1:] if n in changed else line[:1] for n, line in enumerate(options))
            yield from map(list, itertools.product(*choices))


def _tidy(line: str) -> str:
    line = line.replace("''", '"').translate(STRAIGHT_QUOTES)
    letters = line.replace(" ", "").upper()
    if '"' not in line and sum(c in block.ALPHABET for c in letters) > 0.9 * len(letters):
        return "".join(c for c in letters if c.isalnum())
    line = re.sub(r"'$", '"', line)
    line = re.sub(r"\b(sentence|seq|measured|measured.median|measured.max) (?=[a-z])", r"\1_", line)
    return re.sub(r'(?<=")[0-9a-fOolI]{38,42}', lambda match: match[0].translate(_HEX), line)


def _corrections(texts: list[str]) -> Iterator[str]:
    for text in texts[:12]:
        for start, end, new in _slips(text):
            yield text[:start] + new + text[end:]
    text = texts[0]
    likely = sorted(slip for slip in _slips(text) if re.search('[01lIO"]', slip[2]))
    for (start, end, new), (later, stop, also) in itertools.combinations(likely, 2):
        if end <= later:
            yield text[:start] + new + text[end:later] + also + text[stop:]


def _slips(text: str) -> Iterator[_Slip]:
    code_start = text.rfind('"') + 1
    for place, char in enumerate(text + "\n"):
        if char == "\n":
            yield from ((place, place, lost) for lost in ('"', '."'))
            yield max(place - 1, 0), place, ""
        elif char in _SPECKS:
            yield place, place + 1, ""
        elif char != " ":
            for pair in (_LOOK_ALIKE if place < code_start else _LOOK_ALIKE_CODE).split():
                if char in pair:
                    yield place, place + 1, pair.replace(char, "")
            if place >= code_start or char.isdigit() or text[place + 1 : place + 2] == char:
                yield place, place, char  # one of a repeated character is easily lost
