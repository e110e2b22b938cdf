"""Reading HTML pages and Word files."""

import base64
import html
import sys

import pytest

from labproof.proof.files.markup import text_of_markup
from labproof.proof.files.walk import MAX_MARKUP_CHARACTERS, documents_in
from support import groq_logs as logs
from support.archives import zipped
from support.commands import shell
from support.proofs import check, setup_proof, write_file

PROOF = setup_proof("ada")
LINES = html.escape(PROOF).split("\n")


def word_file(lines):
    paragraphs = "".join(f"<w:p><w:t>{line}</w:t></w:p>" for line in lines)
    return zipped({"word/document.xml": f'<?xml version="1.0"?><w:body>{paragraphs}</w:body>'})


def test_a_block_in_a_word_file():
    assert check(word_file(LINES)).verdict == "verified"


def test_a_table_in_a_word_file_keeps_its_lines():
    assert check(word_file(logs.run(2003.81).split("\n")), lab="minilm").verdict == "evidenced"


@pytest.mark.parametrize(
    "page",
    [
        pytest.param("<pre>" + "\n".join(LINES) + "</pre>", id="entities"),
        pytest.param("<BR>".join(LINES), id="line breaks"),
        pytest.param(
            "".join(f'<p title="a > b">{line}</p>' for line in LINES), id="> in an attribute"
        ),
        pytest.param("<!-- <b>a remark</b> -->".join(LINES), id="tags in comments"),
        pytest.param("<div>" * 100_000 + "<br>".join(LINES), id="deep nesting"),
    ],
)
def test_a_block_in_a_page(page):
    assert check(page, "page.html").verdict == "verified"
    assert check(page, "page.txt").verdict == "review"  # as it is without the parser


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("a<br>b<br/>c", "a\nb\nc"),
        ("<tr><td>a</td><td>b</td></tr><p>c</p><div>d</div>e", "ab\nc\nd\ne"),
        ("<w:p><w:t>a</w:t><w:br/><w:t>b</w:t></w:p>c", "a\nb\nc"),
        ("0.5 < 1 &lt; 2, Q&A", "0.5 < 1 < 2, Q&A"),
        ("<pre>[00:00<?, ?it/s]\nresult</pre>", "[00:00<?, ?it/s]\nresult"),
        ("<pre>[00:00<?, ?it/s]\n-> result</pre>", "[00:00<?, ?it/s]\n-> result"),
        ("<b>a</b>\n<i>b</i><!-- never closed\nc", "a\nb<!-- never closed\nc"),
    ],
)
def test_the_text_of_markup(markup, text):
    assert text_of_markup(markup).strip() == text


@pytest.mark.parametrize(
    "damage", ["<![unknown ", "&#" + "9" * 5000 + ";"], ids=["section", "number"]
)
def test_a_block_is_found_after_what_the_parser_refuses(damage):
    assert check(f"<p>{damage}\n{PROOF}\n<p>", "page.html").verdict == "verified"


@pytest.mark.parametrize(
    "piece", ["<", "<a ", "<a b='", "</", "<!--", "<?", "<![", "<div>", "&", "<script>"]
)
def test_text_after_a_long_run_of_broken_markup_is_kept(piece):
    assert text_of_markup(piece * 200_000 + "\nresult").strip().endswith("result")


@pytest.mark.parametrize(
    "line", ["if i<n: go()", "run.py <input.txt", "cat <<EOF", "cat </dev/null"]
)
def test_a_block_is_found_below_a_line_that_was_pasted_unescaped(line):
    assert check(f"<pre>{line}\n{PROOF}\n</pre>", "page.html").verdict == "verified"


def test_a_block_is_found_in_a_page_that_is_too_large_to_parse():
    script = f"<script>{'x' * MAX_MARKUP_CHARACTERS}</script>"
    assert check(f"{script}<pre>{html.escape(PROOF)}</pre>", "page.html").verdict == "verified"
    assert check(f"{script}<pre>No block.</pre>", "page.html").verdict == "review"


def problems_in(tmp_path, pages):
    for name, page in pages.items():
        write_file(name, page)
    return {each.name: each.problem for each in documents_in(tmp_path, pages) if each.problem}


def test_a_submissions_pages_share_one_limit(tmp_path):
    half = "x" * (MAX_MARKUP_CHARACTERS // 2)
    assert problems_in(tmp_path, {"a.html": half, "b.html": half}) == {}
    assert problems_in(tmp_path, {"a.html": half, "b.html": half + "x"}) == {
        "b.html": "over the limit of 8 MiB of HTML and Word text"
    }


def test_a_pages_pictures_do_not_count_towards_the_limit(tmp_path):
    picture = bytes(MAX_MARKUP_CHARACTERS)
    encoded = base64.b64encode(picture).decode()
    write_file("page.html", f'<img src="data:image/png;base64,{encoded}">My run')
    embedded, page = documents_in(tmp_path, ["page.html"])
    assert len(embedded.picture) == len(picture)
    assert page.text.strip() == "My run"


@pytest.mark.parametrize(("name", "is_loaded"), [("proof.txt", False), ("page.html", True)])
def test_the_parser_is_loaded_only_for_markup(name, is_loaded):
    path = write_file(name, PROOF)
    imports = shell(sys.executable, "-X", "importtime", "-m", "labproof", "inspect", path).stderr
    assert ("html.parser" in imports) == is_loaded
