"""A PDF's text and pictures.

PDFium runs in a process of its own, where a crash harms nobody. That process is this module run as
a program: it reads the PDF from standard input, and writes a zip of its parts to standard output.
"""

import io
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

from labproof.proof.files.document import Document
from labproof.system.packages import MissingPackage, require

if TYPE_CHECKING:
    import pypdfium2

MAX_PAGES = 100
_MAX_SECONDS = 60
_SMALLEST_SCREENSHOT = 200  # pixels across
_MAX_PIXELS = 40_000_000
_TEXT_PART = "text"  # every other part of the zip is a picture


def pdf_documents(data: bytes, name: str) -> Iterator[Document]:
    """Yield the text of all pages as one document, then each picture."""
    try:
        require("pypdfium2", "PIL")  # or the other process would fail, as it does on a damaged PDF
    except MissingPackage as error:
        yield Document(name, missing_package=str(error))
        return
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=data,
            capture_output=True,
            timeout=_MAX_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        yield Document(name, problem=f"a PDF that is damaged, locked or over {MAX_PAGES} pages")
        return
    with zipfile.ZipFile(io.BytesIO(process.stdout)) as parts:
        yield Document(name, parts.read(_TEXT_PART).decode())
        for part in parts.namelist():
            if part != _TEXT_PART:
                yield Document(f"{name}, {part}", picture=parts.read(part))


def _take_apart(data: bytes) -> bytes:
    """Return a zip of the PDF's text and pictures."""
    import pypdfium2

    pdf = pypdfium2.PdfDocument(data)
    if len(pdf) > MAX_PAGES:
        sys.exit(1)
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as parts:
        page_texts = []
        for number, page in enumerate(pdf, start=1):
            page_texts.append(_text_of(page))
            images = page.get_objects(filter=[pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
            for place, image in enumerate(images, start=1):
                if _may_be_screenshot(image):
                    with parts.open(f"page {number}, picture {place}", "w") as part:
                        image.get_bitmap().to_pil().convert("RGB").save(part, "PNG")
        parts.writestr(_TEXT_PART, "\n".join(page_texts).encode(errors="replace"))
    return zipped.getvalue()


def _text_of(page: "pypdfium2.PdfPage") -> str:
    text: str = page.get_textpage().get_text_range()
    # PDFium puts one of these marks where a line ends in a hyphen.
    return text.replace("\ufffe", "-\n").replace("\x02", "-\n")


def _may_be_screenshot(image: "pypdfium2.PdfImage") -> bool:
    width, height = image.get_px_size()
    return bool(width >= _SMALLEST_SCREENSHOT and width * height <= _MAX_PIXELS)


if __name__ == "__main__":
    sys.stdout.buffer.write(_take_apart(sys.stdin.buffer.read()))
