"""From a screenshot to lines of text, with RapidOCR and the models in its wheel."""

import io
import threading
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, cast

import numpy as np
from PIL import Image, ImageOps

from labproof.errors import LabproofError
from labproof.proof.pictures.strips import Row, Strip, group_in_rows

if TYPE_CHECKING:
    from rapidocr import RapidOCR
    from rapidocr.ch_ppocr_det import TextDetOutput

MAX_PIXELS = 40_000_000
_MAX_SIDE = 4000
_MAX_STRIPS = 400
_MAX_SPECK_HEIGHT = 3
# The sizes that RapidOCR's two models work at, in pixels.
_DETECTOR_SIDE = 736
_RECOGNISER_HEIGHT = 48
_RECOGNISER_MIN_WIDTH = 16
_RECOGNISER_MAX_WIDTH = 8000

_ONE_READER = threading.Lock()  # the engine keeps each call's settings in itself


@dataclass(frozen=True)
class Framing:
    """One way to cut a strip out for reading. Margins are shares of the strip's height."""

    side_margin: float  # the detector leaves out punctuation at the ends
    vertical_margin: float
    stretch: float  # of the width


# OCR slips in other places under each of these.
USUAL_FRAMING = Framing(side_margin=1.6, vertical_margin=0.0, stretch=1.0)
OTHER_FRAMINGS = (
    Framing(side_margin=1.1, vertical_margin=0.08, stretch=1.3),
    Framing(side_margin=2.2, vertical_margin=-0.06, stretch=1.15),
)


@dataclass(frozen=True)
class Reading:
    text: str
    confidence: float  # from 0 to 1


def open_picture(data: bytes) -> Image.Image:
    """Return a PNG or JPEG upright, opaque and of a size that OCR can take."""
    try:
        picture = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except Image.DecompressionBombError:
        raise LabproofError(f"a picture of over {MAX_PIXELS // 10**6} megapixels") from None
    except Exception as error:  # Pillow's decoders raise many kinds
        raise LabproofError("a damaged picture") from error
    background = Image.new("RGBA", upright.size, "grey")
    opaque = Image.alpha_composite(background, upright).convert("RGB")
    opaque.thumbnail((_MAX_SIDE, _MAX_SIDE))
    return opaque


def find_rows(picture: Image.Image) -> list[Row]:
    """Return the picture's rows of text, from the top."""
    rows = group_in_rows(_find_words(picture))
    if sum(len(row) for row in rows) > _MAX_STRIPS:
        raise LabproofError(f"a picture with over {_MAX_STRIPS} pieces of text")
    return rows


def read_strip(picture: Image.Image, strip: Strip, framing: Framing) -> Reading:
    """Return the text in one strip of the picture."""
    side_margin = round(framing.side_margin * strip.height)
    vertical_margin = round(framing.vertical_margin * strip.height)
    left = max(strip.left - side_margin // 2, 0)
    top = max(strip.top - vertical_margin, 0)
    right = min(strip.right + side_margin, picture.width)
    bottom = min(strip.bottom + vertical_margin, picture.height)
    if bottom <= top:
        return Reading("", confidence=0.0)

    crop = picture.crop((left, top, right, bottom))
    width = round(_RECOGNISER_HEIGHT * framing.stretch * crop.width / crop.height)
    width = min(max(width, _RECOGNISER_MIN_WIDTH), _RECOGNISER_MAX_WIDTH)
    scaled = crop.resize((width, _RECOGNISER_HEIGHT), Image.Resampling.BICUBIC)
    blue_green_red = np.flip(np.asarray(scaled), axis=2)
    with _ONE_READER:
        result = engine().recognize_txt([blue_green_red])
    (text,) = cast(tuple[str], result.txts)
    return Reading(text.strip(), confidence=float(result.scores[0]))


@cache
def engine() -> "RapidOCR":
    """Return RapidOCR, which loads its models on the first call."""
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,
            # More threads only spin while the grader's kernels hold the other cores.
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )


def _find_words(picture: Image.Image) -> list[Strip]:
    # Padding keeps the detector from blowing up a thin picture to fit its shorter side.
    size = (max(picture.width, _DETECTOR_SIDE), max(picture.height, _DETECTOR_SIDE))
    canvas = Image.new("RGB", size, "grey")
    canvas.paste(picture)
    with _ONE_READER:
        result = engine()(canvas, use_det=True, use_cls=False, use_rec=False)
    boxes = cast("TextDetOutput", result).boxes
    if boxes is None:
        return []
    words = []
    for corners in boxes:
        left, top = corners.min(axis=0)
        right, bottom = corners.max(axis=0)
        word = Strip(left=int(left), top=int(top), right=int(right), bottom=int(bottom))
        is_in_padding = word.left >= picture.width or word.top >= picture.height
        if word.height > _MAX_SPECK_HEIGHT and not is_in_padding:
            words.append(word)
    return words
