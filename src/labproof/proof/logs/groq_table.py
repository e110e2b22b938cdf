"""The Groq row of GroqFlow's result table, whether wrapped, retyped or read by OCR.

A whole row holds a score, then latency and IPS end to end, then latency and IPS on the chip.
"""

import re
from dataclasses import dataclass

_NUMBER = re.compile(r"(?<![\d.])\d{1,9}\.\d{1,6}(?![\d.])%?")
# All that may stand in a row.
_ROW = re.compile(r"[\d\s.%|│¦*`#>+:!\[\]\-—–]*+")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}[.,])")
_COMMENT_MARK = re.compile(r"^ *[#>]+ ?")
_MAX_LINES = 5
# Each figure is printed to two decimals.
_ROUNDING = 0.005
_ROUNDING_WITH_MARGIN = 0.0051


@dataclass(frozen=True)
class Figures:
    """The speeds in a Groq row. IPS is inferences per second."""

    latency_ms: float
    ips: float
    on_chip_ips: float | None = None

    @property
    def agree(self) -> bool:
        """Whether the latency is 1000/IPS, as it is in every table that GroqFlow prints."""
        if self.ips <= _ROUNDING:
            return False
        shortest = 1000 / (self.ips + _ROUNDING) - _ROUNDING_WITH_MARGIN
        longest = 1000 / (self.ips - _ROUNDING) + _ROUNDING_WITH_MARGIN
        return shortest <= self.latency_ms <= longest


def read_row(rest: str) -> Figures | None:
    """Return the figures in `rest`, the text after the word groq, or None if that is no row."""
    lines = _lines_of_row(rest)
    # A line break may have fallen inside a number or between two. Agreement tells which.
    readings = [_read_figures("".join(lines)), _read_figures(" ".join(lines))]
    candidates = [figures for figures in readings if figures]
    candidates = [figures for figures in candidates if figures.agree] or candidates
    candidates = [figures for figures in candidates if figures.on_chip_ips] or candidates
    return candidates[0] if candidates else None


def _lines_of_row(rest: str) -> list[str]:
    """Return the row's first line and those that it wrapped onto. Prose gives no lines."""
    without_commas = _THOUSANDS_COMMA.sub("", rest).replace(",", " ")
    first, *following = without_commas.split("\n")[:_MAX_LINES]
    first = re.sub(r"\bms\b", "", first)
    if not _ROW.fullmatch(first):
        return []
    lines = [first]
    for line in following:
        line = _COMMENT_MARK.sub("", line)
        is_rule = "---" in line
        if is_rule or not _ROW.fullmatch(line):
            break
        lines.append(line)
    return lines


def _read_figures(row: str) -> Figures | None:
    numbers = _without_score(_NUMBER.findall(row))
    if len(numbers) < 2:
        return None
    latency_ms, ips, *on_chip = numbers
    if len(on_chip) >= 2:
        chip = Figures(latency_ms=on_chip[0], ips=on_chip[1])
        if chip.agree:
            return Figures(latency_ms, ips, on_chip_ips=chip.ips)
    return Figures(latency_ms, ips)


def _without_score(cells: list[str]) -> list[float]:
    """Return the numbers of a row without its score, which a retyped row may not have."""
    numbers = [float(cell) for cell in cells if not cell.endswith("%")]
    score_was_a_percentage = len(numbers) < len(cells)
    if score_was_a_percentage or len(numbers) <= 2 or _are_two_speeds(numbers):
        return numbers
    return numbers[1:]


def _are_two_speeds(numbers: list[float]) -> bool:
    if len(numbers) != 4:
        return False
    latency_ms, ips, chip_latency_ms, chip_ips = numbers
    return Figures(latency_ms, ips).agree and Figures(chip_latency_ms, chip_ips).agree
