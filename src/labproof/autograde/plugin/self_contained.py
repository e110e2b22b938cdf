"""Making a feedback page whole in itself, with the student's pictures inside it."""

import base64
import html
import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

from labproof.system.listing import list_files

_MAX_PICTURES, _MAX_BYTES = 20, 10 * 2**20
_KINDS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}
_POLICY = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
    "<style>img { max-width: 100%; }</style>"
)
_MATHJAX = re.compile(r"(?s)<!-- Load mathjax -->.*?<!-- End of mathjax configuration -->")
_SOURCE = re.compile(r'(<img\b[^<>]{0,500}?\bsrc=")([^"<>]{1,500})"')


def self_contained(page: str, folder: Path) -> str:
    """Not nbconvert's `embed_images`, which would put in any file that a student links to."""
    sizes = list_files(folder).sizes
    names = [n for n in sizes if Path(n).suffix.lower() in _KINDS and sizes[n] <= _MAX_BYTES]
    unseen = {name: _data(folder / name) for name in sorted(names)[:_MAX_PICTURES]}

    def embed(tag: re.Match[str]) -> str:
        name = posixpath.normpath(unquote(html.unescape(tag[2])))
        return f'{tag[1]}{unseen.pop(name)}"' if name in unseen else tag[0]

    page = _SOURCE.sub(embed, _MATHJAX.sub("", page, count=1))
    more = "".join(
        f'<h4>{html.escape(name)}</h4><img alt="A picture that you handed in" src="{data}">'
        for name, data in unseen.items()
    )
    start, end, rest = page.replace("<head>", f"<head>{_POLICY}", 1).rpartition("</body>")
    return f'{start}<div class="container">{more}</div>{end}{rest}'


def _data(path: Path) -> str:
    content = base64.b64encode(path.read_bytes()).decode()
    return f"data:image/{_KINDS[path.suffix.lower()]};base64,{content}"
