"""Filling in the files of `templates/`."""

import jinja2

from labproof.sites.shell import quote

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["quote"] = quote


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
