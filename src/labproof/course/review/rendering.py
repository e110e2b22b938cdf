"""Cells and files as HTML, in which whatever a student wrote stays text.

A picture goes into the page as a `data:` address in an <img>. So no address names a file, and an
SVG can neither run a script nor fetch anything.
"""

import base64
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from markupsafe import Markup, escape
from nbconvert.filters.markdown_mistune import MarkdownWithMath

from labproof.course.formulas import FormulaRenderer
from labproof.course.review.anonymity import Names
from labproof.course.review.notebooks import Cell, Output
from labproof.proof.masking import mask, mask_code

MOST_CHARACTERS = 50_000  # of one cell, output or file
MOST_PICTURE_BYTES = 20 * 2**20  # on one screen
MOST_FILES = 30

_MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")

Picture = Path | Mapping[str, str]  # a file, or a notebook's content by media type


@dataclass
class Renderer:
    """Renders the parts of one screen. Each picture is shown once, where it is first linked."""

    files: Mapping[str, Path] = field(default_factory=dict)
    names: Names | None = None  # to hide
    masks_secrets: bool = False
    _shown_files: set[Path] = field(default_factory=set)
    _picture_bytes: int = 0

    def clean(self, text: str, is_code: bool = False) -> str:
        if self.masks_secrets:
            text = mask_code(text) if is_code else mask(text)
        return self.names.hide(text) if self.names else text

    def cells(self, cells: Iterable[Cell]) -> Markup:
        return Markup("\n").join(part for cell in cells for part in self._parts_of(cell))

    def markdown(self, source: str, attachments: Mapping[str, Picture] | None = None) -> Markup:
        unlinked = {
            self.clean(f"attachment:{name}"): each for name, each in (attachments or {}).items()
        }

        def picture_at(address: str) -> Markup:
            name = posixpath.normpath(unquote(address))
            if name in unlinked:
                return self._picture(unlinked.pop(name))
            for own_name, path in self.files.items():
                if self.clean(own_name) == name and path not in self._shown_files:
                    return self._picture(path)
            if address.startswith("data:image/") and ";base64," in address:
                kind, _, content = address.removeprefix("data:").partition(";base64,")
                return self._picture({kind: unquote(content)})
            return _note(f"A picture that is shown above, or was not handed in: {name[:200]}")

        if len(source) > MOST_CHARACTERS:
            text = self.plain(source)
        else:
            try:
                html = MarkdownWithMath(_InertRenderer(picture_at)).render(self.clean(source))
                text = Markup('<div class="prose">{}</div>').format(Markup(html))
            except RecursionError:
                text = self.plain(source)
        return text + Markup().join(map(self._picture, unlinked.values()))

    def plain(self, text: str, style: str = "output") -> Markup:
        shown = self.clean(_COLOUR_CODES.sub("", text[:MOST_CHARACTERS]), is_code=style == "code")
        block = Markup('<pre class="{}">\n{}</pre>').format(style, shown)
        if len(text) > MOST_CHARACTERS:
            block += _note(f"Only the first {MOST_CHARACTERS:,} characters are shown.")
        return block

    def other_files(self) -> Markup:
        """Show each file that no cell has shown so far, under its name."""
        others = [item for item in self.files.items() if item[1] not in self._shown_files]
        parts = [
            Markup("<h4>{}</h4>{}").format(self.clean(name), self._file(path))
            for name, path in others[:MOST_FILES]
        ]
        if len(others) > MOST_FILES:
            parts.append(_note(f"{len(others) - MOST_FILES} more files are in autograded/."))
        return Markup().join(parts)

    def _parts_of(self, cell: Cell) -> Iterator[Markup]:
        if cell.cell_type == "markdown":
            yield self.markdown(cell.source, cell.attachments)
        elif cell.source.strip():
            yield self.plain(cell.source, "code")
        yield from map(self._output, cell.outputs)

    def _output(self, output: Output) -> Markup:
        data = output.data
        if output.ename:
            return self.plain("\n".join(output.traceback) or f"{output.ename}: {output.evalue}")
        if any(kind in data for kind in _MEDIA_TYPES.values()):
            return self._picture(data)
        if prose := data.get("text/markdown") or data.get("text/latex"):
            return self.markdown(prose)
        return self.plain(output.text or data.get("text/plain") or next(iter(data.values()), ""))

    def _file(self, path: Path) -> Markup:
        if path.suffix.lower() in _MEDIA_TYPES:
            return self._picture(path)
        with path.open("rb") as file:
            start = file.read(4 * MOST_CHARACTERS + 1)
        if b"\0" in start or start.startswith(b"%PDF"):
            return _note("This kind of file cannot be shown here. It is in autograded/.")
        return self.plain(start.decode(errors="replace"), "code")

    def _picture(self, picture: Picture) -> Markup:
        if isinstance(picture, Path):
            kind = _MEDIA_TYPES.get(picture.suffix.lower())
            size = picture.stat().st_size
        else:
            kind = next((each for each in _MEDIA_TYPES.values() if each in picture), None)
            size = len(picture[kind]) if kind else 0
        if kind is None:
            return _note("This kind of picture cannot be shown here.")
        if self._picture_bytes + size > MOST_PICTURE_BYTES:
            return _note("A picture that is too large to show here. It is in autograded/.")
        self._picture_bytes += size

        if isinstance(picture, Path):
            self._shown_files.add(picture)
            content = base64.b64encode(picture.read_bytes()).decode()
        elif "<" in picture[kind]:  # an output's SVG is stored as text, and all else as base64
            content = base64.b64encode(picture[kind].encode()).decode()
        else:
            content = "".join(picture[kind].split())
        return Markup('<img alt="A picture" src="data:{};base64,{}">').format(kind, content)


@lru_cache(maxsize=1000)
def instructors_markdown(source: str) -> Markup:
    """Render a text that comes with every answer, and has nothing to hide."""
    return Renderer().markdown(source)


class _InertRenderer(FormulaRenderer):
    """Markdown with no HTML of the writer's, and no link to follow."""

    def __init__(self, picture_at: Callable[[str], Markup]) -> None:
        super().__init__(escape=True, allow_harmful_protocols=False, exclude_anchor_links=True)
        self._picture_at = picture_at

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return str(self._picture_at(url))

    def link(self, text: str, url: str, title: str | None = None) -> str:
        address = str(escape(unquote(url)))
        return text if text == address else f"{text} ({address})"

    def block_code(self, code: str, info: str | None = None) -> str:
        return f'<pre class="code">{escape(code)}</pre>'

    def table_cell(self, text: str, align: str | None = None, head: bool = False) -> str:
        """Without the inline style, which the page's policy forbids."""
        return f"<th>{text}</th>" if head else f"<td>{text}</td>"


def _note(text: str) -> Markup:
    return Markup('<span class="note">{}</span>').format(text)
