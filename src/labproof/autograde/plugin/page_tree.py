"""Parsing a feedback page, without making a tree of its highlighted code.

Four in five of a page's tags only colour its code, and nothing that changes the page looks at them.
Leaving them as they are saves two thirds of the time to parse the page and write it again.
"""

import re
import secrets

from bs4 import BeautifulSoup, Tag
from bs4.element import PreformattedString

HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]

_TEXT = r"(?:[^<>&]++|&(?:amp|lt|gt|quot|#39);)*+"
# As Pygments writes it. It can hold no other tag, and leaves none open.
_HIGHLIGHTED = re.compile(
    rf'<pre>(?P<code><span></span>{_TEXT}(?:<span class="\w++">{_TEXT}</span>{_TEXT})*+)</pre>'
)


class _Markup(PreformattedString):
    """HTML that is written out as it is."""

    def output_ready(self, formatter: object = None) -> str:
        return str(self)


def parse_page(page: str) -> BeautifulSoup:
    """Return a tree that is written out just as `BeautifulSoup`'s own of this page would be."""
    code_by_key: dict[str, str] = {}
    unguessable = secrets.token_hex(16)

    def take_out(block: re.Match[str]) -> str:
        # An attribute that was left open ends at one of these quotes, as it may at the code's.
        key = f"{unguessable} {len(code_by_key)} '\""
        code_by_key[key] = block["code"].replace("&quot;", '"').replace("&#39;", "'")
        return f"<pre>{key}</pre>"

    document = BeautifulSoup(_HIGHLIGHTED.sub(take_out, page), "html.parser")
    blocks = [block for block in document.find_all("pre") if block.string in code_by_key]
    if len(blocks) != len(code_by_key) or any(map(_is_in_a_heading, blocks)):
        # A student left something open, such as a comment, and code has become a part of it.
        return BeautifulSoup(page, "html.parser")
    for block in blocks:
        key = str(block.string)
        block.clear()
        block.append(_Markup(code_by_key[key]))
    return document


def _is_in_a_heading(block: Tag) -> bool:
    return any(parent.name in HEADINGS for parent in block.parents)
