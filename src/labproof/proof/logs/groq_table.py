"""The Groq row of GroqFlow's result table, whether wrapped, retyped or read by OCR."""

import re
from dataclasses import dataclass

_NUMBER = re.compile(r"(?<![\d.])\d{1,9}\.\d{1,6}(?![\d.])%?")
# All that may stand in a row.
_ROW = re.compile(r"[\d\s.%|│¦*`#>+:!\[\]\-—–]*+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}[.,])")
_COMMENT = re.compile(r"^ *[#>]+ ?")


@dataclass(frozen=True)
class Figures:
    latency_ms: float
    ips: float
    on_chip_ips: float | None = None

    @property
    def agree(self) -> bool:
        return _agree(self.latency_ms, self.ips)


def read_row(rest: str) -> Figures | None:
    """`rest` is what follows the word groq. The row may go on over the next few lines."""
    first, *more = _THOUSANDS.sub("", rest).replace(",", " ").split("\n")[:5]
    first = re.sub(r"\bms\b", "", first)
    if not _ROW.fullmatch(first):
        return None
    lines = [first]
    for line in (_COMMENT.sub("", line) for line in more):
        if not _ROW.fullmatch(line) or "---" in line:
            break
        lines.append(line)
    # A break may have fallen inside a number or between two. The figures' agreement tells which.
    readings = [figures for gap in ("", " ") if (figures := _figures(gap.join(lines)))]
    return max(readings, key=lambda each: (each.agree, bool(each.on_chip_ips)), default=None)


def _figures(row: str) -> Figures | None:
    cells = _NUMBER.findall(row)
    numbers = [float(cell) for cell in cells if not cell.endswith("%")]
    if len(numbers) == len(cells) and len(numbers) > 2:  # the score, where it is no percentage
        has_no_score = len(numbers) == 4 and _agree(*numbers[:2]) and _agree(*numbers[2:])
        numbers = numbers if has_no_score else numbers[1:]
    if len(numbers) < 2:
        return None
    on_chip = numbers[3] if len(numbers) > 3 and _agree(numbers[2], numbers[3]) else None
    return Figures(numbers[0], numbers[1], on_chip)


def _agree(latency_ms: float, ips: float) -> bool:
    """Latency is 1000/IPS, and each is printed to two decimals."""
    return (
        ips > 0.005 and 1000 / (ips + 0.005) - 0.0051 <= latency_ms <= 1000 / (ips - 0.005) + 0.0051
    )
