"""What the manual quotes and links to is there."""

import re

import pytest

from labproof import kit

PAGES = [kit.ROOT / "README.md", *sorted(kit.ROOT.glob("course/*.md"))]


def test_troubleshooting_quotes_real_messages():
    sources = [
        *kit.ROOT.glob("src/**/*.py"),
        *kit.ROOT.glob("src/**/*.j2"),
        *kit.ENV.glob("*.sh"),
        kit.ROOT / "tests/support/pbs_stand_in.py",
    ]
    code = "".join(path.read_text() for path in sources)
    with_strings_joined = re.sub(r'"\n\s*f?"', "", code)
    rows = re.findall(r"(?m)^\| (`.*?`) \|", (kit.ROOT / "course/troubleshooting.md").read_text())
    quoted = [words for row in rows for words in re.findall("`(.*?)`", row)]
    assert len(quoted) > 25
    assert [words for words in quoted if words not in with_strings_joined] == []


def anchors_of(page):
    """As GitHub makes them: without punctuation."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for address in re.findall(r'(?:\]\(|src=")([^)"]+)', page.read_text()):
        path, _, anchor = address.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), address
        if anchor:
            assert anchor in anchors_of(target), address
