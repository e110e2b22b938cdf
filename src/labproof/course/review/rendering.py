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
from html import unescape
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
MOST_CHARACTERS_ON_A_SCREEN = 1_000_000
# The parser may look through the rest of a text for each sign that it finds, and all markers wait
# meanwhile. This much took under a second, and a text that needs more is shown as it was typed.
_MOST_PARSING = 100_000_000
_PARSING_FOR_A_CHARACTER = 300

_MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_MARKDOWN_SIGNS = re.compile(r"[\\$\[*_`<>~]")
_PASTED_PICTURE = re.compile(
    r"(?<=\]\()data:(?P<kind>image/[\w+.-]+);base64,(?P<content>[\w+/=%]*)"
)
# Not text, though they hold letters or digits: a picture, a list's number, a fence's language, an
# entity and a ticked box.
_NOT_TEXT = re.compile(
    r"(?m)!\[[^\[\]]*\]\([^()]*\)|^[ \t>]*\d+[.)] |(?:```|~~~) *\w+|&#?\w+;|\[x\]"
)
_WORD = re.compile(r"[^\W_]+")
_LATEX_COMMENT = re.compile(r"(?<!\\)%")
_ONLY_AN_OBJECTS_NAME = re.compile(r"<[\w.]+(?: object)?(?: at 0x\w+)?>")

Picture = Path | Mapping[str, str]  # a file, or a notebook's content by media type


@dataclass
class Renderer:
    """Renders the parts of one screen. Each picture is shown once, where it is first linked."""

    files: Mapping[str, Path] = field(default_factory=dict)
    names: Names | None = None  # to hide
    masks_secrets: bool = False
    _shown_files: set[Path] = field(default_factory=set)
    _picture_bytes: int = 0
    _parsing: int = 0
    _characters: int = 0

    def clean(self, text: str, is_code: bool = False) -> str:
        if self.masks_secrets:
            text = mask_code(text) if is_code else mask(text)
        return self.names.hide(text) if self.names else text

    def cells(self, cells: Iterable[Cell]) -> Markup:
        parts = []
        for part in (part for cell in cells for part in self._parts_of(cell)):
            parts.append(part)
            if self._characters > MOST_CHARACTERS_ON_A_SCREEN:
                parts.append(_note("There is too much to show here. The rest is in autograded/."))
                break
        return Markup("\n").join(parts)

    def markdown(self, source: str, attachments: Mapping[str, Picture] | None = None) -> Markup:
        unlinked = {
            self.clean(f"attachment:{name}"): each for name, each in (attachments or {}).items()
        }

        def lifted_out(pasted: re.Match[str]) -> str:
            name = f"pasted:{len(unlinked)}"
            unlinked[name] = {pasted["kind"]: unquote(pasted["content"])}
            return name

        source = _PASTED_PICTURE.sub(lifted_out, source)

        def picture_at(address: str) -> Markup:
            name = posixpath.normpath(unquote(address))
            if name in unlinked:
                return self._picture(unlinked.pop(name))
            for own_name, path in self.files.items():
                if self.clean(own_name) == name and path not in self._shown_files:
                    return self._picture(path)
            return _note(f"A picture that is shown above, or was not handed in: {name[:200]}")

        text = self._prose(source, picture_at) or self.plain(source)
        return text + Markup().join(map(self._picture, unlinked.values()))

    def _prose(self, source: str, picture_at: Callable[[str], Markup]) -> Markup | None:
        """Return the Markdown as HTML, or None if that would take too long."""
        parsing = len(source) * (_PARSING_FOR_A_CHARACTER + len(_MARKDOWN_SIGNS.findall(source)))
        if len(source) > MOST_CHARACTERS or self._parsing + parsing > _MOST_PARSING:
            return None
        self._parsing += parsing
        self._characters += len(source)
        cleaned = self.clean(source)
        try:
            html = Markup(MarkdownWithMath(_InertRenderer(picture_at)).render(cleaned))
        except RecursionError:
            return None
        prose = Markup('<div class="prose">{}</div>').format(html)
        if _has_lost_words(cleaned, html):
            prose += _note("Markdown hides part of this, so here it is as it was typed.")
            prose += self.plain(source)
        return prose

    def plain(self, text: str, style: str = "output") -> Markup:
        shown = self.clean(_COLOUR_CODES.sub("", text[:MOST_CHARACTERS]), is_code=style == "code")
        self._characters += len(shown)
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
        if "text/html" in data and _ONLY_AN_OBJECTS_NAME.fullmatch(data.get("text/plain", "")):
            return self.plain(data["text/html"])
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
        is_only_its_name = text in unquote(url)  # as when it is pasted in JupyterLab
        return str(self._picture_at(url)) + ("" if is_only_its_name else f" {text}")

    def inline_math(self, body: str) -> str:
        """LaTeX would drop all that follows a percent sign."""
        if _LATEX_COMMENT.search(body):
            return f"${escape(body)}$"
        return super().inline_math(body)

    def block_math(self, body: str) -> str:
        if _LATEX_COMMENT.search(body):
            return f"$${escape(body)}$$"
        return super().block_math(body)

    def latex_environment(self, name: str, body: str) -> str:
        if _LATEX_COMMENT.search(body):
            return str(escape(f"\\begin{{{name}}}{body}\\end{{{name}}}"))
        return super().latex_environment(name, body)

    def link(self, text: str, url: str, title: str | None = None) -> str:
        address = str(escape(unquote(url)))
        return text if text == address else f"{text} ({address})"

    def block_code(self, code: str, info: str | None = None) -> str:
        return f'<pre class="code">{escape(code)}</pre>'

    def table_cell(self, text: str, align: str | None = None, head: bool = False) -> str:
        """Without the inline style, which the page's policy forbids."""
        return f"<th>{text}</th>" if head else f"<td>{text}</td>"


def _has_lost_words(source: str, html: Markup) -> bool:
    """Markdown takes a line such as `[Answer]: 42` for the definition of a link, and drops it."""
    shown = set(_WORD.findall(unescape(re.sub("<[^<>]*>", " ", html))))
    return not shown.issuperset(_WORD.findall(_NOT_TEXT.sub(" ", unquote(source))))


def _note(text: str) -> Markup:
    return Markup('<span class="note">{}</span>').format(text)
