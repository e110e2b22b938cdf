"""A feedback page holds the student's pictures, shows their text as text, and fetches nothing."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from nbgrader.converters import GenerateFeedback
from nbgrader.coursedir import CourseDirectory

from labproof.autograde.plugin.feedback import FeedbackExporter
from labproof.autograde.plugin.hidden_output import outputs_to_show
from labproof.autograde.plugin.self_contained import make_self_contained
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.markdown import escape_markdown
from labproof.lesson import Marks, expect
from support.browser import chromium

PICTURE = b"the bytes of a picture"
EMBEDDED = f"data:image/png;base64,{base64.b64encode(PICTURE).decode()}"
MARKUP = '</pre></head><img src="run.png"><script>x()</script> &lt; &amp;amp;'


def page_with(body):
    return f"<!DOCTYPE html><html><head><title>hw</title></head><body>{body}</body></html>"


def parsed(page):
    return BeautifulSoup(page, "html.parser")


def self_contained(page, folder):
    document = parsed(page)
    make_self_contained(document, folder)
    return str(document)


def picture_addresses(page):
    return [image["src"] for image in parsed(page).find_all("img")]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "submission"
    folder.mkdir()
    (folder / "run.png").write_bytes(PICTURE)
    return folder


def exported(cells, folder, *, with_proof):
    """The page that our exporter makes of these cells, from nbgrader's own template."""
    name = f"{PROOF_PREFIX}lab" if with_proof else "essay"
    marked = new_markdown_cell("An answer.", metadata={"nbgrader": {"grade_id": name}})
    converter = GenerateFeedback(coursedir=CourseDirectory(root=str(folder)))
    exporter = FeedbackExporter(parent=converter, config=converter.config)
    resources = {
        "metadata": {"path": str(folder)},
        "nbgrader": {"notebook": "hw", "score": 1, "max_score": 1, "late_penalty": 0},
    }
    notebook = nbformat.from_dict(new_notebook(cells=[marked, *cells]))
    page, _ = exporter.from_notebook_node(notebook, resources)
    return page


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("run.png", "run.png"),
        ("run.png", "./run.png"),
        ("my run.png", "my%20run.png"),
        ("a&b.png", "a&amp;b.png"),
    ],
)
def test_a_linked_picture_is_shown_once_and_in_its_place(folder, name, link):
    (folder / "run.png").rename(folder / name)
    page = self_contained(page_with(f'<p><img src="{link}"></p>'), folder)
    assert picture_addresses(page) == [EMBEDDED]
    assert parsed(page).p.img is not None


def test_only_the_first_link_to_a_picture_gets_a_copy(folder):
    page = self_contained(page_with('<img src="run.png"><img src="run.png">'), folder)
    assert picture_addresses(page) == [EMBEDDED, "run.png"]


def test_an_unlinked_picture_goes_at_the_end_under_its_name_as_text(folder):
    name = "<b>run&amp;.png"
    (folder / "run.png").rename(folder / name)
    page = self_contained(page_with("<p>Last words.</p>"), folder)
    heading = parsed(page).p.find_next("h4")
    assert heading.get_text() == name
    assert heading.find_next("img")["src"] == EMBEDDED


@pytest.mark.parametrize("link", ["../outside.png", "link.png", "notes.txt"])
def test_nothing_but_the_students_own_pictures_is_put_in(folder, link):
    (folder.parent / "outside.png").write_text("private")
    (folder / "link.png").symlink_to(folder.parent / "outside.png")
    (folder / "notes.txt").write_text("private")
    page = self_contained(page_with(f'<img src="{link}"><img src="run.png">'), folder)
    assert picture_addresses(page) == [link, EMBEDDED]


def test_a_template_without_a_head_or_a_body_gets_the_policy_and_the_pictures(folder):
    page = self_contained("<p>Only a fragment.</p>", folder)
    assert parsed(page).find()["http-equiv"] == "Content-Security-Policy"
    assert picture_addresses(page) == [EMBEDDED]


def test_markup_in_code_and_in_output_stays_text(folder):
    cell = new_code_cell(MARKUP, outputs=[new_output("stream", text=MARKUP)])
    page = parsed(exported([cell], folder, with_proof=True))
    assert [block.get_text().strip() for block in page.find_all("pre")] == [MARKUP, MARKUP]
    assert page.find_all("script") == []


def test_a_page_with_a_proof_loses_the_scripts_that_fetch_mathjax(folder):
    assert parsed(exported([], folder, with_proof=True)).find_all("script") == []


def test_the_only_scripts_in_nbgraders_template_are_mathjaxs_and_in_its_head(folder):
    """plugin/self_contained.py removes each script there. This is also the control for that."""
    page = parsed(exported([], folder, with_proof=False))
    scripts = page.find_all("script")
    assert scripts
    for script in scripts:
        assert script.find_parent("head") is page.head
        assert "mathjax" in str(script).lower()


@pytest.fixture
def listener():
    """A server on loopback, which notes the path of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.paths.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_in_a_browser_a_students_html_neither_runs_nor_fetches(folder, listener, tmp_path):
    unguarded = page_with(
        "<script>document.title = 'ran'</script>"
        f'<img src="http://127.0.0.1:{listener.server_port}/seen.png">'
    )
    (tmp_path / "unguarded.html").write_text(unguarded)
    (tmp_path / "guarded.html").write_text(self_contained(unguarded, folder))
    with chromium() as tab:
        tab.goto((tmp_path / "guarded.html").as_uri())
        assert tab.title() == "hw"
        assert listener.paths == []

        tab.goto((tmp_path / "unguarded.html").as_uri())
        assert tab.title() == "ran"
        assert listener.paths == ["/seen.png"]


def test_in_a_browser_formulas_are_drawn_and_nothing_else_is(folder, tmp_path):
    """This also names what course/formulas.py assumes: that JupyterLab's files hold KaTeX."""
    shown = new_output("display_data", {"text/latex": "$\\sqrt{2}$", "text/plain": "sqrt(2)"})
    cells = [
        new_markdown_cell("$a < b$ and \\begin{align}x &= 1 \\\\ y &= 2\\end{align}"),
        new_code_cell("root", outputs=[shown]),
        new_markdown_cell(f"$\\nosuch$, `$A $B`, {escape_markdown('$HOME or $PATH')}"),
        new_markdown_cell("<script>document.title = 'ran'</script>"),
    ]
    (tmp_path / "page.html").write_text(exported(cells, folder, with_proof=True))
    with chromium(offline=True) as tab:
        tab.goto((tmp_path / "page.html").as_uri())
        assert tab.locator("math").count() == 3
        assert tab.locator("mtable").is_visible()
        assert tab.locator("msqrt").is_visible()
        assert "$\\nosuch$, $A $B, $HOME or $PATH" in tab.inner_text("body")
        assert tab.title() == "hw"


@pytest.mark.parametrize("locked", [True, False])
def test_an_address_stays_only_in_a_cell_that_the_student_cannot_edit(folder, locked):
    marks = {"nbgrader": {"grade_id": "help", "locked": locked}}
    cell = new_markdown_cell("Ask ta@example.org", metadata=marks)
    assert ("ta@example.org" in exported([cell], folder, with_proof=True)) == locked


def test_a_part_is_not_named_after_a_heading_in_an_answer(folder):
    marks = {"grade": True, "score": 1, "points": 1}
    cells = [
        new_markdown_cell("# The *task*"),
        new_markdown_cell(
            "# Mine", metadata={"nbgrader": marks | {"grade_id": "why", "solution": True}}
        ),
        new_code_cell("assert x", metadata={"nbgrader": marks | {"grade_id": "test_x"}}),
    ]
    links = parsed(exported(cells, folder, with_proof=False)).select("#toc a")
    assert [link.get_text() for link in links] == ["The task: why", "The task: test_x"]


PART = 'with marks.part(1, "title", "try again"):\n    expect(False, cases, 0)\n'


@pytest.mark.parametrize(
    ("code", "is_shown"),
    [
        pytest.param(f"{PART}#BEGIN\ncases = []\n#END", True, id="before hidden lines"),
        pytest.param(f"#BEGIN\nother = []\n#END\n{PART}", True, id="after unrelated ones"),
        pytest.param(f"#BEGIN\n{PART}#END", False, id="hidden"),
        pytest.param(f"{PART}#BEGIN\n    pass\n#END", False, id="partly hidden"),
        pytest.param(f"#BEGIN\ncases.append(1)\n#END\n{PART}", False, id="hidden cases added"),
        pytest.param(f"#BEGIN\nx = 1\n#END\ncases += [x]\n{PART}", False, id="by way of a name"),
        pytest.param(f"{PART}#BEGIN\n{PART}#END", False, id="a hidden part of the same title"),
        pytest.param(
            'def check(x):\n  with marks.part(1, "title", "try again"):\n    expect(False, x, 0)\n'
            "#BEGIN\ncheck(9753)\n#END",
            False,
            id="called by hidden lines",
        ),
    ],
)
def test_a_parts_values_are_shown_only_if_no_hidden_line_gave_them(code, is_shown, capsys):
    exec(code, {"marks": Marks(2), "expect": expect, "cases": [9753]})
    cell = new_code_cell(code, outputs=[new_output("stream", text=capsys.readouterr().out)])
    assert "9753" in cell.outputs[0].text
    (shown,) = outputs_to_show(cell, begin="#BEGIN", end="#END")
    assert ("9753" in shown.text) == is_shown
    assert "0/1 title" in shown.text
    assert "Next: try again." in shown.text
