"""What a screenshot shows: proof blocks, GroqFlow runs, and its text for the other readers."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from PIL import ImageDraw

from labproof.proof.logs.groq_run import GroqRun
from labproof.proof.logs.groq_table import Figures
from labproof.proof.logs.groqflow import find_runs
from labproof.proof.masking import mask
from labproof.proof.pictures import ocr
from labproof.proof.pictures.mending import mend
from labproof.proof.pictures.ocr import OTHER_FRAMINGS, USUAL_FRAMING, Framing, Reading
from labproof.proof.pictures.strips import Row, Strip, whole_lines
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

_BEGIN = re.compile(r"BEG[I1l]N\W{0,3}LABPR[O0]{1,2}F", re.IGNORECASE)
_END = re.compile(r"END\W{0,3}LABPR[O0]{1,2}F", re.IGNORECASE)
_GROQ_LABEL = re.compile(r"^[\W\dIlj]*gr[o0][qg9](?![a-z(-])", re.IGNORECASE)
# A table's bar comes out as a lone letter, a bracket, or a 1 after a figure's two decimals.
_MISREAD_BAR = re.compile(r"(?<![^\W\d])[^\W\d](?![^\W\d])|[(){}/\\]|(?<=\.\d\d)1(?!\d)")
_MIN_CONFIDENCE = 0.9
_MAX_BLOCKS = 4
_MAX_LINES_IN_GROQ_ROW = 3
_BLOCK_WIDTH_IN_MARKERS = 4.6  # a block is 72 columns wide, and its first marker 16


class Screenshot:
    """A picture whose text is read by OCR. A damaged or huge one raises `LabproofError`."""

    def __init__(self, data: bytes) -> None:
        self._picture = ocr.open_picture(data)
        self._rows = ocr.find_rows(self._picture)
        self._readings: dict[tuple[Strip, Framing], Reading] = {}

    def text(self) -> str:
        """Return all the text, with a line for each row."""
        return "\n".join(self._read_row(row) for row in self._rows)

    def blocks(self) -> Iterator[Proof | Verdict]:
        """Yield each block's proof, or the verdict that says why it cannot be read."""
        count = 0
        marker = None  # that began the block which is open
        first_row_inside = 0
        for number, row in enumerate(self._rows):
            for strip in row:
                text = self._read(strip).text
                if _BEGIN.search(text):
                    marker = strip
                    first_row_inside = number + 1
                elif marker and _END.search(text) and count < _MAX_BLOCKS:
                    yield self._read_block(self._rows[first_row_inside:number], marker)
                    count += 1
                    marker = None
        if count == 0 and (_BEGIN.search(self.text()) or _END.search(self.text())):
            yield _unreadable_block("a block that the picture's edge cuts off")

    def runs(self) -> list[GroqRun]:
        """Return the GroqFlow runs, marking as unsure those whose figures may be misread."""
        second_opinions = []
        for framing in OTHER_FRAMINGS:
            runs = find_runs(self._log(framing))
            second_opinions += [run.figures for run in runs if run.figures]
        doubted_words = self._doubted_words()
        return [
            _cross_checked(run, second_opinions, doubted_words)
            for run in find_runs(self._log(USUAL_FRAMING))
        ]

    def masked_png(self) -> bytes:
        """Return the picture, with each line blacked out that holds an address or a secret."""
        picture = self._picture.copy()
        for strip in self._strips():
            text = self._read(strip).text
            if mask(text) != text:
                box = (strip.left, strip.top, strip.right, strip.bottom)
                ImageDraw.Draw(picture).rectangle(box, fill="black", outline="grey")
        png = io.BytesIO()
        picture.save(png, "PNG")
        return png.getvalue()

    def _strips(self) -> list[Strip]:
        return [strip for row in self._rows for strip in row]

    def _read(self, strip: Strip, framing: Framing = USUAL_FRAMING) -> Reading:
        if (strip, framing) not in self._readings:
            self._readings[strip, framing] = ocr.read_strip(self._picture, strip, framing)
        return self._readings[strip, framing]

    def _read_row(self, row: Row, framing: Framing = USUAL_FRAMING) -> str:
        return "  ".join(self._read(strip, framing).text for strip in row)

    def _doubted_words(self) -> set[str]:
        words = set()
        for strip in self._strips():
            reading = self._read(strip)
            if reading.confidence < _MIN_CONFIDENCE:
                words.update(reading.text.split())
        return words

    def _log(self, framing: Framing) -> str:
        """Return the text, with each Groq row read by `framing` and tidied for `find_runs`."""
        lines = []
        table_left = 0  # what stands left of this is a window's side bar
        groq_lines_to_come = 0  # a wrapped row goes on below its label
        for row in self._rows:
            if label := self._groq_label(row):
                table_left = label.left - 4 * label.height
                groq_lines_to_come = _MAX_LINES_IN_GROQ_ROW
            if groq_lines_to_come:
                cells = [strip for strip in row if strip.right > table_left]
                line = _MISREAD_BAR.sub("|", self._read_row(cells, framing))
                lines.append(_GROQ_LABEL.sub("groq ", line))
                groq_lines_to_come -= 1
            else:
                lines.append(self._read_row(row))
        return "\n".join(lines)

    def _groq_label(self, row: Row) -> Strip | None:
        for strip in row:
            if _GROQ_LABEL.search(self._read(strip).text):
                return strip
        return None

    def _read_block(self, rows: Sequence[Row], marker: Strip) -> Proof | Verdict:
        """Read the rows between two markers, in one more way each time that the checksum fails."""
        lines = _lines_below(marker, rows)
        readings: list[list[str]] = [[] for _ in lines]
        for framing in (USUAL_FRAMING, *OTHER_FRAMINGS):
            for line, readings_of_line in zip(lines, readings, strict=True):
                readings_of_line.append(self._read(line, framing).text)
            is_last_try = framing == OTHER_FRAMINGS[-1]
            if proof := mend(readings, persist=is_last_try):
                return proof
        return _unreadable_block(
            "a block that was misread or edited, or is in a script that OCR cannot read"
        )


def _lines_below(marker: Strip, rows: Sequence[Row]) -> list[Strip]:
    """Return the lines of a block, without the side bars of the window that it is in."""
    left = marker.left + marker.height
    right = marker.left + _BLOCK_WIDTH_IN_MARKERS * marker.width
    rows_in_block = []
    for row in rows:
        strips = [strip for strip in row if strip.right > left and strip.left < right]
        if strips:
            rows_in_block.append(strips)
    return [replace(line, left=marker.left) for line in whole_lines(rows_in_block)]


def _cross_checked(
    run: GroqRun, second_opinions: Sequence[Figures], doubted_words: set[str]
) -> GroqRun:
    """Return the run, marked unsure unless its figures agree and its IPS was read twice alike."""

    def is_confirmed(ips: float | None, read_again: list[float | None]) -> bool:
        return ips is not None and ips in read_again and f"{ips:.2f}" not in doubted_words

    figures = run.figures
    if figures is None:
        return run
    is_sure = figures.agree and is_confirmed(figures.ips, [each.ips for each in second_opinions])
    if not is_confirmed(figures.on_chip_ips, [each.on_chip_ips for each in second_opinions]):
        figures = replace(figures, on_chip_ips=None)
    return replace(run, figures=figures, unsure=not is_sure)


def _unreadable_block(found: str) -> Verdict:
    return Verdict.review(
        "The proof block in the picture could not be read for certain.",
        expected="a block whose checksum matches",
        found=found,
        next_step="hand in the block as text, or a larger and sharper screenshot",
    )
