"""The page's templates, which escape all that they are given."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape


def _with_code(sentence: str) -> Markup:
    """Show the `commands` in one of labproof's messages as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


TEMPLATES = Environment(
    loader=PackageLoader("labproof.course.review"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(with_code=_with_code, points="{:g}".format)
