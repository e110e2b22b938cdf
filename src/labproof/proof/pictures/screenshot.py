"""What a screenshot shows: proof blocks, GroqFlow runs, and its text for the other readers."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from PIL import ImageDraw

from labproof.proof.logs.groqflow import Run, find_runs
from labproof.proof.masking import mask
from labproof.proof.pictures.mending import mend
from labproof.proof.pictures.ocr import Strip, find_rows, open_picture, read_strip, whole_lines
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

_BEGIN = re.compile(r"BEG[I1l]N\W{0,3}LABPR[O0]{1,2}F", re.IGNORECASE)
_END = re.compile(r"END\W{0,3}LABPR[O0]{1,2}F", re.IGNORECASE)
_GROQ = re.compile(r"^[\W\dIlj]*gr[o0][qg9](?![a-z(-])", re.IGNORECASE)
# A table's bar comes out as a lone letter, a bracket, or a 1 after a figure's two decimals.
_BAR = re.compile(r"(?<![^\W\d])[^\W\d](?![^\W\d])|[(){}/\\]|(?<=\.\d\d)1(?!\d)")
_SURE = 0.9
_MAX_BLOCKS = 4


class Screenshot:
    def __init__(self, data: bytes) -> None:
        self._picture = open_picture(data)
        self._rows = find_rows(self._picture)
        self._read = cache(lambda strip, look: read_strip(self._picture, strip, look))

    def text(self) -> str:
        return "\n".join(self._line(row) for row in self._rows)

    def blocks(self) -> Iterator[Proof | Verdict]:
        found, begin = 0, None
        for number, row in enumerate(self._rows):
            for strip in row:
                if _BEGIN.search(self._read(strip, 0)[0]):
                    begin = number, strip
                elif begin and _END.search(self._read(strip, 0)[0]) and found < _MAX_BLOCKS:
                    yield self._block(self._rows[begin[0] + 1 : number], begin[1]) or _unsure()
                    found, begin = found + 1, None
        if not found and (_BEGIN.search(self.text()) or _END.search(self.text())):
            yield replace(_unsure(), found="a block that the picture's edge cuts off")

    def runs(self) -> list[Run]:
        """Figures count only if two readings give the same, and they agree with each other."""
        first, *others = (list(find_runs(self._log(look))) for look in range(3))
        again = [run.figures for runs in others for run in runs if run.figures]
        readings = (self._read(strip, 0) for row in self._rows for strip in row)
        doubted = {word for text, score in readings if score < _SURE for word in text.split()}

        def is_sure(ips: float | None, others: list[float | None]) -> bool:
            return ips is not None and ips in others and f"{ips:.2f}" not in doubted

        for number, run in enumerate(first):
            if figures := run.figures:
                sure = figures.agree and is_sure(figures.ips, [each.ips for each in again])
                if not is_sure(figures.on_chip_ips, [each.on_chip_ips for each in again]):
                    figures = replace(figures, on_chip_ips=None)
                first[number] = replace(run, figures=figures, unsure=not sure)
        return first

    def masked_png(self) -> bytes:
        """The picture, with each line blacked out that holds an address or a secret."""
        picture = self._picture.copy()
        for strip in (strip for row in self._rows for strip in row):
            text = self._read(strip, 0)[0]
            if mask(text) != text:
                box = (strip.left, strip.top, strip.right, strip.bottom)
                ImageDraw.Draw(picture).rectangle(box, fill="black", outline="grey")
        out = io.BytesIO()
        picture.save(out, "PNG")
        return out.getvalue()

    def _line(self, row: list[Strip], look: int = 0) -> str:
        return "  ".join(self._read(strip, look)[0] for strip in row)

    def _log(self, look: int) -> str:
        """The text, with each Groq row cut free of what stands left of it and read by `look`."""
        lines, left, reach = [], 0, 0
        for row in self._rows:
            if label := next((s for s in row if _GROQ.search(self._read(s, 0)[0])), None):
                left, reach = label.left - 4 * label.height, 3  # a wrapped row goes on below
            if reach:
                line = self._line([strip for strip in row if strip.right > left], look)
                lines.append(_GROQ.sub("groq ", _BAR.sub("|", line)))
                reach -= 1
            else:
                lines.append(self._line(row))
        return "\n".join(lines)

    def _block(self, rows: list[list[Strip]], begin: Strip) -> Proof | None:
        # A window's side bars stand beside the block: it is 72 columns to this marker's 16.
        right = begin.left + 4.6 * (begin.right - begin.left)
        margin = begin.left + begin.height
        rows = [[s for s in row if s.right > margin and s.left < right] for row in rows]
        lines = [replace(line, left=begin.left) for line in whole_lines(list(filter(None, rows)))]
        for looks in (1, 2, 3):
            readings = [[self._read(line, look)[0] for look in range(looks)] for line in lines]
            if proof := mend(readings, persist=looks == 3):
                return proof
        return None


def _unsure() -> Verdict:
    return Verdict.review(
        "The proof block in the picture could not be read for certain.",
        expected="a block whose checksum matches",
        found="a block that was misread or edited, or is in a script that OCR cannot read",
        next_step="hand in the block as text, or a larger and sharper screenshot",
    )
