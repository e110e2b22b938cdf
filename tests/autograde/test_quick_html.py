"""What makes a feedback page quick leaves it as nbconvert and BeautifulSoup would make it."""

import copy
import random

import pytest
from bs4 import BeautifulSoup
from nbconvert.exporters import HTMLExporter
from nbconvert.filters.highlight import Highlight2HTML
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from labproof.autograde.plugin.kept_results import keeping_results
from labproof.autograde.plugin.page_tree import HEADINGS, parse_page
from labproof.autograde.plugin.quick_html import QuickHTMLExporter

CODE = "def f(a):\n    return a < 1 and '</pre>' or \"&quot; &amp;lt; -->\"  # it's\n"
HIGHLIGHTED = Highlight2HTML()(CODE)
PIECES = [
    *[HIGHLIGHTED] * 6,
    *[
        "<!--",
        "-->",
        "<script>",
        "</script>",
        "<style>",
        "<textarea>",
        "<h2>",
        "</h2>",
        "<div>",
        "</div>",
        "<pre>",
        "</pre>",
    ],
    *[
        "<![CDATA[",
        "]]>",
        "<?",
        "<!",
        "<",
        ">",
        "'",
        '"',
        "&",
        "&nbsp;",
        "&#39",
        "text",
        "</span>",
        "<span></span>",
        "<br>",
    ],
    "<a title='",
    '<a title="',
    "<a ",
    '<pre><span></span>&nbsp;<span class="k">&#39;</span></pre>',
    '<pre><span></span><span class="k">left open</pre>',
    "\n \n",
]
WIDGET = "application/vnd.jupyter.widget-view+json"
WIDGET_STATE = {"application/vnd.jupyter.widget-state+json": {"state": {"slider": {}}}}


def headings(document):
    return [heading.get_text() for heading in document.find_all(HEADINGS)]


def test_highlighted_code_is_written_out_without_being_parsed():
    document = parse_page(HIGHLIGHTED)
    assert document.find("span") is None
    assert str(document) == str(BeautifulSoup(HIGHLIGHTED, "html.parser"))


def test_whatever_a_student_leaves_open_the_page_is_as_if_all_were_parsed():
    rng = random.Random(0)
    for _ in range(600):
        page = "".join(rng.choices(PIECES, k=rng.randint(1, 7)))
        ours, theirs = parse_page(page), BeautifulSoup(page, "html.parser")
        assert str(ours) == str(theirs), page
        assert headings(ours) == headings(theirs), page


def notebook_of(picture, language, **metadata):
    shown = new_output("display_data", {WIDGET: {"model_id": "slider"}, "text/plain": "Slider"})
    cells = [
        new_markdown_cell("# Title\n\n![mine](run.png) <img src='elsewhere.png'>"),
        new_markdown_cell("![](attachment:a.png)", attachments={"a.png": {"image/png": picture}}),
        new_code_cell(CODE, outputs=[shown]),
        new_code_cell(CODE, metadata={"magics_language": "bash"}),
    ]
    return new_notebook(cells=cells, metadata={"language_info": {"name": language}, **metadata})


@pytest.mark.parametrize(
    "settings",
    [
        {"template_name": "lab", "embed_images": True},
        {"template_name": "basic"},
        {"template_name": "basic", "filters": {"highlight_code": lambda code, **_: code.upper()}},
    ],
)
def test_each_page_is_nbconverts_though_the_one_before_had_the_same_text(settings, tmp_path):
    ours, theirs = QuickHTMLExporter(**settings), HTMLExporter(**settings)
    for exporter in (ours, theirs):
        exporter.environment.globals["uuid4"] = lambda: "the-id-of-a-widget"
    notebooks = {
        "ann": notebook_of("YW5u", "python", widgets=WIDGET_STATE),
        "bo": notebook_of("Ym8=", "julia"),
    }
    for student, notebook in notebooks.items():
        (tmp_path / student).mkdir()
        (tmp_path / student / "run.png").write_text(student)
        resources = {"metadata": {"name": "hw", "path": str(tmp_path / student)}}
        document, _ = ours.document_of(notebook, copy.deepcopy(resources))
        page, _ = theirs.from_notebook_node(notebook, resources)
        assert str(document).splitlines() == page.splitlines()


def test_only_short_and_recent_texts_are_kept():
    worked_out = []

    @keeping_results
    def shout(text):
        worked_out.append(text)
        return text.upper()

    long, others = "x" * 100_000, [f"cell {number}" for number in range(1000)]
    texts = ["a", "a", long, long, *others, "a"]
    assert list(map(shout, texts)) == [text.upper() for text in texts]
    assert worked_out == ["a", long, long, *others, "a"]
