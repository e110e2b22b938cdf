"""Making a feedback page whole in itself, with the student's pictures inside it."""

import base64
import hashlib
import posixpath
from pathlib import Path
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag

from labproof.course.formulas import FORMULA_CLASS, drawing_script
from labproof.system.listing import list_files

_MAX_PICTURES = 20
_MAX_PICTURE_BYTES = 10 * 2**20
_MEDIA_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
_CONTENT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = (
    "img { max-width: 100%; } .rendered_html :is(td, th) { padding-right: 1em; } "
    ".rendered_html table { margin-bottom: 1em; } .output_text pre { white-space: pre-wrap; }"
)


def make_self_contained(document: BeautifulSoup, folder: Path) -> None:
    """Put the pictures in `folder` inside the page, and make it unable to fetch anything.

    The only script that can run in it is the one that draws its formulas, if it has any.

    A picture goes where the page first links to it, or else at the end. nbconvert's `embed_images`
    is not used, because it would put in any file that a student links to.
    """
    # A course's own template may leave out either tag.
    head = document.head or document
    body = document.body or document

    script = drawing_script() if document.find(class_=FORMULA_CLASS) else ""
    _forbid_fetching_and_scripts(document, head, allowed_script=script)
    unlinked = _embed_where_linked(document, _pictures_in(folder))
    body.append(_gallery(document, unlinked))
    if script:
        # As a module it waits for the whole page, and in the head no student's markup is around it.
        head.append(document.new_tag("script", attrs={"type": "module"}, string=script))


def _forbid_fetching_and_scripts(document: BeautifulSoup, head: Tag, allowed_script: str) -> None:
    # The policy would block the template's scripts, which fetch MathJax, so they go.
    for script in head.find_all("script"):
        script.decompose()
    rules = _CONTENT_POLICY
    if allowed_script:
        script_hash = base64.b64encode(hashlib.sha256(allowed_script.encode()).digest()).decode()
        rules += f"; script-src 'sha256-{script_hash}'"
    policy = {"http-equiv": "Content-Security-Policy", "content": rules}
    # A policy covers only what follows it, so it comes first.
    head.insert(0, document.new_tag("meta", attrs=policy))
    head.insert(1, document.new_tag("style", string=_STYLE))


def _pictures_in(folder: Path) -> dict[str, str]:
    """Map the path of each picture within the folder to a `data:` address that holds it."""
    names = sorted(
        name
        for name, size in list_files(folder).sizes.items()
        if Path(name).suffix.lower() in _MEDIA_TYPES and size <= _MAX_PICTURE_BYTES
    )
    return {name: _data_address(folder / name) for name in names[:_MAX_PICTURES]}


def _data_address(picture: Path) -> str:
    media_type = _MEDIA_TYPES[picture.suffix.lower()]
    content = base64.b64encode(picture.read_bytes()).decode()
    return f"data:{media_type};base64,{content}"


def _embed_where_linked(document: BeautifulSoup, pictures: dict[str, str]) -> dict[str, str]:
    """Put each picture in the first <img> that links to it, and return those that none links to.

    Only the first, so that a thousand links to one picture cannot make a huge page.
    """
    unlinked = dict(pictures)
    for image in document.find_all("img"):
        name = posixpath.normpath(unquote(str(image.get("src", ""))))
        if name in unlinked:
            image["src"] = unlinked.pop(name)
    return unlinked


def _gallery(document: BeautifulSoup, pictures: dict[str, str]) -> Tag:
    """Make a section that shows each picture under its name."""
    gallery = document.new_tag("div", attrs={"class": "container"})
    for name, address in pictures.items():
        gallery.append(document.new_tag("h4", string=name))
        gallery.append(document.new_tag("img", alt="A picture that you handed in", src=address))
    return gallery
