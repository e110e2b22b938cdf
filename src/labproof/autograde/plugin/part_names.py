"""Names for the parts in a feedback page's list, where nbgrader says only "Test cell"."""

import re

from bs4 import BeautifulSoup, Tag

from labproof.course.grades.rows import PROOF_PREFIX

_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_OWN_NUMBER = re.compile(r"^\d+\.\s+")  # the list numbers its entries itself
_COMMENT_PREFIX = "comment-"


def with_named_parts(page: str) -> str:
    """Return the page with each part listed by the heading above it and by its cell's id."""
    document = BeautifulSoup(page, "html.parser")
    for link in document.select("#toc li > a[href^='#']"):
        target = str(link["href"]).removeprefix("#")
        if link.get_text() == "Comment":
            link.append(f" on {_name_of(target.removeprefix(_COMMENT_PREFIX))}")
        elif heading := _heading_above(document.find("a", attrs={"name": target})):
            link.string = f"{_OWN_NUMBER.sub('', heading)}: {_name_of(target)}"
        else:
            link.append(f": {_name_of(target)}")
    return str(document)


def _name_of(grade_id: str) -> str:
    if grade_id.startswith(PROOF_PREFIX):
        return f"the proof of lab {grade_id.removeprefix(PROOF_PREFIX)}"
    return grade_id


def _heading_above(anchor: Tag | None) -> str:
    """Return the text of the last heading before a cell that is in neither an answer nor output."""
    for heading in anchor.find_all_previous(_HEADINGS) if anchor else []:
        if heading.css.match(".inner_cell *"):
            permalink = heading.select_one(".anchor-link")
            return heading.get_text().removesuffix(permalink.get_text() if permalink else "")
    return ""
