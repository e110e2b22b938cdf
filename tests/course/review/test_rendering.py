"""Whatever a student writes stays text, and their name stays out of it."""

import base64
import json

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from labproof.course.review import rendering
from labproof.course.review.anonymity import HIDDEN, Names
from labproof.course.review.notebooks import Cell, read_notebook
from labproof.course.review.rendering import Renderer
from labproof.course.roster import Student

NAMES = Names.of([Student("ab12", "Max", "van Dijk", "max@example.org")])
PIECES = [
    *"<>\"'`$*_[]()!|#&\\\n -",
    *("<script>alert(1)</script>", "<img src=x onerror=y>", "<div onclick=y>\n\n", "<!--", "```"),
    *("mermaid\n", "![a](", "](javascript:y)", "data:image/png;base64,", '" onload="y', "$$"),
    *("\\begin{a}", "\\end{a}", "http://example.org/", "|:-:|\n", "- [x] ", "\n: ", "    "),
]
TAGS = {
    *("div", "p", "pre", "code", "span", "em", "strong", "del", "br", "hr", "blockquote", "img"),
    *("ul", "ol", "li", "input", "dl", "dt", "dd", "table", "thead", "tbody", "tr", "th", "td"),
    *(f"h{level}" for level in range(1, 7)),
}


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def shown(renderer=None, **cell):
    return parsed((renderer or Renderer()).cells([Cell.model_validate(cell)]))


def output(**fields):
    return shown(cell_type="code", source="", outputs=[fields])


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_markdown_gives_a_tag_that_acts_or_fetches(source):
    for tag in parsed(Renderer().markdown(source)).find_all():
        assert tag.name in TAGS
        assert set(tag.attrs) <= {"class", "alt", "src", "start", "type", "disabled", "checked"}
        assert tag.get("src", "data:image/").startswith("data:image/")


def test_html_is_shown_as_it_was_typed():
    html = "<b onclick=y>bold</b>"
    assert parsed(Renderer().markdown(html)).text.strip() == html
    assert output(data={"text/html": html}).text.strip() == html
    assert output(data={"text/html": html, "text/plain": ["a", "b"]}).text.strip() == "ab"


@pytest.mark.parametrize(
    "source",
    [
        "[Answer]: 42",
        "So:\n\n[ms]: 42",
        "```python 42 ms\nx\n```",
        "![42 ms](a.png)",
        '[a](b "42")',
    ],
)
def test_no_word_is_lost_to_markdown(source):
    assert "42" in parsed(Renderer().markdown(source)).text


def test_ordinary_markdown_is_shown_only_once():
    source = "# A\n\n1. *b* `c_d` $e^2$ &amp;\n2. [f](http://g/h%20i)\n\n```python\nj\n```\n\n|k|l|\n|-|-|\n|1|2|\n\n![a.png](attachment:a.png)"
    assert "as it was typed" not in Renderer().markdown(source, {"a.png": {"image/png": "AA=="}})


def test_a_formula_that_latex_would_cut_short_stays_as_typed():
    page = parsed(Renderer().markdown(r"$e = 82% of peak$ and $5\%$"))
    assert [each.text for each in page.find_all(class_="labproof-formula")] == [r"$5\%$"]
    assert "82% of peak" in page.text


def test_a_large_pasted_picture_is_whole_and_so_is_the_text_after_it():
    content = "/Max+" * 20_000
    page = parsed(Renderer(names=NAMES).markdown(f"![](data:image/png;base64,{content}) *So.*"))
    assert (page.img["src"], page.em.text) == (f"data:image/png;base64,{content}", "So.")


def test_a_name_in_a_links_address_is_hidden():
    assert "ab12" not in Renderer(names=NAMES).markdown("![](plot%20ab12.png) [a](b%20ab12)")


def test_an_output_that_is_only_html_is_shown_as_its_source():
    data = {"text/html": "<td>3</td>", "text/plain": "<IPython.core.display.HTML object>"}
    assert output(data=data).text.strip() == "<td>3</td>"


def test_text_that_is_slow_to_parse_is_not_parsed_and_a_screen_has_an_end():
    cells = [Cell(cell_type="markdown", source="\\\\(" * 16_000)] * 100
    page = parsed(Renderer().cells(cells))
    assert not page.find(class_="prose")
    assert len(page.find_all("pre")) == 21
    assert "too much to show" in page.text


def test_formulas_are_marked_for_drawing():
    assert (
        parsed(Renderer().markdown("So $a < b$.")).find(class_="labproof-formula").text == "$a < b$"
    )
    assert output(data={"text/latex": "$x^2$"}).find(class_="labproof-formula")


def test_an_error_is_shown_without_its_colour_codes():
    assert output(ename="E", traceback=["\x1b[31mE\x1b[0m: no"]).text.strip() == "E: no"


def test_each_attachment_is_shown_once_whether_or_not_it_is_linked():
    attachments = {"a b.png": {"image/png": "QQ=="}, "c.png": {"image/png": "Qg=="}}
    source = "![](attachment:a%20b.png) ![](attachment:a%20b.png)"
    pictures = shown(cell_type="markdown", source=source, attachments=attachments).find_all("img")
    assert [each["src"][-4:] for each in pictures] == ["QQ==", "Qg=="]


def test_an_svg_is_only_ever_a_picture():
    svg = "<svg><script>y</script></svg>"
    (tag,) = output(data={"image/svg+xml": svg}).find_all()
    assert tag["src"] == f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def test_only_a_listed_file_is_shown_and_not_by_its_name(tmp_path):
    (tmp_path / "ab12.png").write_bytes(b"A")
    (tmp_path / "other.png").write_bytes(b"B")
    renderer = Renderer({"ab12.png": tmp_path / "ab12.png"}, NAMES)
    html = renderer.markdown(f"![](./ab12.png) ![](other.png) ![]({tmp_path}/other.png)")
    assert [each["src"][-4:] for each in parsed(html).find_all("img")] == ["QQ=="]
    assert "ab12" not in html
    assert renderer.other_files() == ""


def test_what_is_too_large_says_so(monkeypatch):
    monkeypatch.setattr(rendering, "MOST_PICTURE_BYTES", 3)
    assert "too large" in output(data={"image/png": "QUJD"}).text
    assert "Only the first 50,000" in Renderer().markdown("a" * 50_001)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I am AB12.", "I am *."),
        ("ab12_run.log and ab123", "*_run.log and ab123"),
        ("max van dijk, Max, max@example.org", "*, *, *"),
        ("max(a, b)", "max(a, b)"),
        ('student "cy"  course "c"', 'student "*"  course "c"'),
        ("/home/cy/lab", "/home/*/lab"),
    ],
)
def test_a_name_is_hidden_and_other_words_are_not(text, expected):
    assert NAMES.hide(text) == expected.replace("*", HIDDEN)


def test_an_id_that_is_as_short_as_a_variable_or_a_figure_stays():
    assert Names.of([Student("a"), Student("512")]).hide("a = 512") == "a = 512"


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3) | st.just("\ud800"),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["data", "text", "image/png", "ename"]), inner)
    ),
    max_leaves=5,
)


@given(source=JSON, attachments=JSON, outputs=JSON)
def test_any_notebook_is_shown_or_has_no_cells(tmp_path, source, attachments, outputs):
    path = tmp_path / "hw.ipynb"
    for odd in ({"source": source}, {"attachments": {"a": attachments}}, {"outputs": [outputs]}):
        path.write_text(json.dumps({"cells": [{"cell_type": "markdown", "source": "", **odd}]}))
        cells = read_notebook(path)
        assert bool(Renderer().cells(cells).encode()) == bool(cells)
