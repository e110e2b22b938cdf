"""The text of an HTML page, or of the XML inside a Word file."""

import re
from contextlib import suppress
from html.parser import HTMLParser

_LINE_BREAKS = frozenset({"br", "w:br"})
_END_A_LINE = frozenset({"p", "div", "tr", "w:p"})
# In a log that was pasted unescaped, as in `if i<n:` or `cat <<EOF`, the parser would take all up
# to the next real tag for one tag. So a `<` opens nothing unless a `>` comes before the next `<`.
_STRAY_BRACKET = re.compile(r"<(?!!--)(?![^<>]*+>)")


def text_of_markup(markup: str) -> str:
    """Return the text without its tags, with a new line for each paragraph, row and line break.

    No tree is built, so nesting costs nothing. From where the markup cannot be parsed, such as a
    comment that is never closed, the rest is kept as it stands.
    """
    markup = _STRAY_BRACKET.sub("&lt;", markup)
    parser = _TextCollector()
    # The parser raises these for an unknown `<![section` and for a `&#number` of endless digits.
    with suppress(AssertionError, ValueError):
        parser.feed(markup + "\n")  # it holds back a last word that may be half of an `&entity;`
    # Not parser.close(): in many versions of Python, that takes quadratic time on unclosed tags.
    line_number, column = parser.getpos()
    from_that_line = "".join(markup.split("\n", maxsplit=line_number - 1)[line_number - 1 :])
    return "".join(parser.pieces) + from_that_line[column:]


class _TextCollector(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _LINE_BREAKS:
            self.pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag in _END_A_LINE:
            self.pieces.append("\n")

    def handle_pi(self, data: str) -> None:
        # In a log that was pasted unescaped, a progress bar's `[00:00<?, ?it/s]` opens a
        # "processing instruction" that runs on through the results.
        if not data.startswith("xml"):
            self.pieces.append(f"<?{data}>")
