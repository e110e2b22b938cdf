"""From a screenshot to lines of text, with RapidOCR and the models in its wheel."""

import io
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from labproof.errors import LabproofError

MAX_PIXELS = 40_000_000
_MAX_SIDE = 4000
_MAX_STRIPS = 400


@dataclass(frozen=True)
class Strip:
    """A stretch of one line of text."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def height(self) -> int:
        return self.bottom - self.top


def open_picture(data: bytes) -> Image.Image:
    try:
        picture = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except Image.DecompressionBombError:
        raise LabproofError(f"a picture of over {MAX_PIXELS // 10**6} megapixels") from None
    except Exception as error:  # Pillow's decoders raise many kinds
        raise LabproofError("a damaged picture") from error
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "grey"), upright).convert("RGB")
    flat.thumbnail((_MAX_SIDE, _MAX_SIDE))
    return flat


def find_rows(picture: Image.Image) -> list[list[Strip]]:
    """The rows of text from the top, each as its strips from the left."""
    # Padding keeps the detector from blowing up a thin picture to fit its shorter side.
    canvas = Image.new("RGB", (max(picture.width, 736), max(picture.height, 736)), "grey")
    canvas.paste(picture)
    boxes = _engine()(canvas, use_det=True, use_cls=False, use_rec=False).boxes
    words = [
        Strip(*map(int, [*box.min(0), *box.max(0)])) for box in (() if boxes is None else boxes)
    ]
    words = [w for w in words if w.height > 3 and w.left < picture.width and w.top < picture.height]
    rows: list[list[Strip]] = []
    for word in sorted(words, key=_middle):
        if rows and _middle(word) - _middle(rows[-1][0]) < 0.45 * min(
            word.height, rows[-1][0].height
        ):
            rows[-1].append(word)
        else:
            rows.append([word])
    rows = [_joined(row) for row in rows]
    if sum(map(len, rows)) > _MAX_STRIPS:
        raise LabproofError(f"a picture with over {_MAX_STRIPS} pieces of text")
    return rows


def whole_lines(rows: list[list[Strip]]) -> list[Strip]:
    """One strip for each of evenly spaced lines. The detector can see a line's top as another."""
    strips = list(map(_spanning, rows))
    gaps = [_middle(below) - _middle(above) for above, below in pairwise(strips)]
    pitch = np.quantile(gaps, 0.7) if gaps else 0
    lines: list[Strip] = []
    for strip in strips:
        if lines and _middle(strip) - _middle(lines[-1]) < 0.6 * pitch:
            strip = _spanning([lines.pop(), strip])
        lines.append(strip)
    return lines


def read_strip(picture: Image.Image, strip: Strip, look: int = 0) -> tuple[str, float]:
    """A strip's text and the engine's confidence. Each `look` frames it a little differently."""
    # The detector leaves out punctuation at the ends, so the frame reaches past them.
    side, above, stretch = [(1.6, 0.0, 1.0), (1.1, 0.08, 1.3), (2.2, -0.06, 1.15)][look]
    across, down = round(side * strip.height), round(above * strip.height)
    frame = (
        max(strip.left - across // 2, 0),
        max(strip.top - down, 0),
        min(strip.right + across, picture.width),
        min(strip.bottom + down, picture.height),
    )
    if frame[3] <= frame[1]:
        return "", 0.0
    crop = picture.crop(frame)
    width = min(max(round(48 * stretch * crop.width / crop.height), 16), 8000)
    pixels = np.asarray(crop.resize((width, 48), Image.Resampling.BICUBIC))[:, :, ::-1]
    result = _engine().recognize_txt([pixels])
    return str(result.txts[0]).strip(), float(result.scores[0])


def _joined(row: list[Strip]) -> list[Strip]:
    """Join words that stand close, so that no character is cut in two or read twice."""
    groups: list[list[Strip]] = []
    for word in sorted(row, key=lambda word: word.left):
        if groups and word.left - max(w.right for w in groups[-1]) < 2.4 * word.height:
            groups[-1].append(word)
        else:
            groups.append([word])
    return list(map(_spanning, groups))


def _spanning(pieces: list[Strip]) -> Strip:
    """The widest piece is the best guide to where the line's top and bottom are."""
    widest = max(pieces, key=lambda piece: piece.right - piece.left)
    left, right = min(p.left for p in pieces), max(p.right for p in pieces)
    return Strip(left, widest.top, right, widest.bottom)


def _middle(strip: Strip) -> float:
    return (strip.top + strip.bottom) / 2


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # One thread: more only spin while the grader's kernels hold the other cores.
    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": 1}
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False} | threads)
