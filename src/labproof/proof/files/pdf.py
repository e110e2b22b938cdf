"""A PDF's text and pictures. PDFium runs in a process of its own, where a crash harms nobody."""

import io
import subprocess
import sys
import zipfile
from collections.abc import Iterator

from labproof.proof.files.document import Document

MAX_PAGES = 100
_SECONDS = 60
_SMALLEST_SCREENSHOT = 200  # pixels across
_MAX_PIXELS = 40_000_000


def pdf_documents(data: bytes, name: str) -> Iterator[Document]:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=data,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        yield Document(name, problem=f"a PDF that is damaged, locked or over {MAX_PAGES} pages")
        return
    with zipfile.ZipFile(io.BytesIO(done.stdout)) as parts:
        yield Document(name, parts.read("text").decode())
        for part in parts.namelist()[:-1]:
            yield Document(f"{name}, {part}", picture=parts.read(part))


def _take_apart(data: bytes) -> bytes:
    import pypdfium2

    pdf, texts, out = pypdfium2.PdfDocument(data), [], io.BytesIO()
    if len(pdf) > MAX_PAGES:
        sys.exit(1)
    with zipfile.ZipFile(out, "w") as parts:
        for number, page in enumerate(pdf, 1):
            texts.append(page.get_textpage().get_text_range())
            images = page.get_objects(filter=[pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
            for place, image in enumerate(images, 1):
                width, height = image.get_px_size()
                if width >= _SMALLEST_SCREENSHOT and width * height <= _MAX_PIXELS:
                    with parts.open(f"page {number}, picture {place}", "w") as part:
                        image.get_bitmap().to_pil().convert("RGB").save(part, "PNG")
        # PDFium puts this mark where a line ends in a hyphen.
        text = "\n".join(texts).replace("\ufffe", "-\n").replace("\x02", "-\n")
        parts.writestr("text", text.encode(errors="replace"))
    return out.getvalue()


if __name__ == "__main__":
    sys.stdout.buffer.write(_take_apart(sys.stdin.buffer.read()))
