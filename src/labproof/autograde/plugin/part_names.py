"""Names for the parts in a feedback page's list, where nbgrader says only "Test cell"."""

import re

from bs4 import BeautifulSoup, Tag

from labproof.autograde.plugin.page_tree import HEADINGS
from labproof.course.grades.rows import PROOF_PREFIX

_OWN_NUMBER = re.compile(r"^\d+\.\s+")  # the list numbers its entries itself
_COMMENT_PREFIX = "comment-"


def name_parts(document: BeautifulSoup) -> None:
    """List each part by the heading above it and by its cell's id."""
    for link in document.select("#toc li > a[href^='#']"):
        target = str(link["href"]).removeprefix("#")
        if link.get_text() == "Comment":
            link.append(f" on {_name_of(target.removeprefix(_COMMENT_PREFIX))}")
        elif heading := _heading_above(document.find("a", attrs={"name": target})):
            link.string = f"{_OWN_NUMBER.sub('', heading)}: {_name_of(target)}"
        else:
            link.append(f": {_name_of(target)}")


def _name_of(grade_id: str) -> str:
    if grade_id.startswith(PROOF_PREFIX):
        return f"the proof of lab {grade_id.removeprefix(PROOF_PREFIX)}"
    return grade_id


def _heading_above(anchor: Tag | None) -> str:
    """Return the text of the last heading before a cell that is in neither an answer nor output."""
    for heading in anchor.previous_elements if anchor else []:
        if isinstance(heading, Tag) and heading.name in HEADINGS and _is_in_plain_cell(heading):
            permalink = heading.select_one(".anchor-link")
            return heading.get_text().removesuffix(permalink.get_text() if permalink else "")
    return ""


def _is_in_plain_cell(heading: Tag) -> bool:
    return any("inner_cell" in parent.get_attribute_list("class") for parent in heading.parents)
