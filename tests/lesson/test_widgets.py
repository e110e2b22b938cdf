"""The real widgets, moved from Python as a browser would move them, in a real IPython shell."""

import json
from pathlib import Path

import ipywidgets
import pytest
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from labproof.errors import LabproofError
from labproof.lesson import Form, bar_figure, explore, png
from labproof.places import HEADLESS_VARIABLE

SAVED = Path("lab-typed.json")


class Page(DisplayPublisher):
    """What a notebook would show: each output's data, in order, after its updates."""

    def __init__(self, **options):
        super().__init__(**options)
        self.outputs = {}
        self.boxes = []

    def publish(self, data, metadata=None, *, transient=None, update=False, **_):
        place = (transient or {}).get("display_id", len(self.outputs))
        self.outputs[place] = data

    def control(self, name):
        *controls, _text, _picture = self.boxes[-1].children
        (control,) = (control for control in controls if control.description == name)
        return control

    @property
    def text(self):
        return self._only(ipywidgets.HTML).value

    @property
    def picture(self):
        return self._only(ipywidgets.Image)

    @property
    def last_output(self):
        return list(self.outputs.values())[-1]

    def _only(self, kind):
        (widget,) = (child for child in self.boxes[-1].children if isinstance(child, kind))
        return widget


@pytest.fixture
def page(monkeypatch, tmp_path):
    monkeypatch.delenv(HEADLESS_VARIABLE, raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, display_pub_class=Page)
    shell.display_formatter.active_types = shell.display_formatter.format_types

    def note_box(box):
        shell.display_pub.boxes.append(box)

    shell.display_formatter.ipython_display_formatter.enabled = True
    shell.display_formatter.ipython_display_formatter.for_type(ipywidgets.VBox, note_box)
    yield shell.display_pub
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_the_text_follows_a_control(page):
    explore(lambda size: f"twice is {2 * size}", size=ipywidgets.IntSlider(3))
    assert "twice is 6" in page.text
    page.control("size").value = 5
    assert "twice is 10" in page.text


def test_a_control_keeps_a_description_of_its_own(page):
    explore(lambda size: str(size), size=ipywidgets.IntSlider(3, description="rows"))
    assert page.control("rows").value == 3


def test_the_picture_is_shown_only_while_there_is_one(page):
    explore(lambda drawn: ("", b"png") if drawn else "", drawn=ipywidgets.Checkbox(True))
    assert bytes(page.picture.value) == b"png"
    assert page.picture.layout.display is None
    page.control("drawn").value = False
    assert page.picture.layout.display == "none"


def test_typed_markup_stays_text(page):
    explore(lambda words: words, words=ipywidgets.Text("<b>bold</b>"))
    assert "&lt;b&gt;bold&lt;/b&gt;" in page.text


def refuse_zero(size):
    if size == 0:
        raise LabproofError("Give 1 or more.")
    return f"size {size}", b"png"


def test_a_bad_value_shows_its_message_until_it_is_mended(page):
    explore(refuse_zero, size=ipywidgets.IntSlider(1))
    page.control("size").value = 0
    assert "Give 1 or more." in page.text
    assert page.picture.layout.display == "none"
    page.control("size").value = 2
    assert "size 2" in page.text


def test_a_headless_run_shows_the_first_values_and_no_widget(page, monkeypatch, capsys):
    monkeypatch.setenv(HEADLESS_VARIABLE, "1")
    picture = png(bar_figure("title", "x", {"a": 1}))
    explore(lambda size: (f"size {size}", picture), size=ipywidgets.IntSlider(3))
    assert capsys.readouterr().out == "size 3\n"
    assert "image/png" in page.last_output
    assert page.boxes == []


def test_a_bad_value_stops_a_headless_run(monkeypatch):
    monkeypatch.setenv(HEADLESS_VARIABLE, "1")
    with pytest.raises(LabproofError, match="Give 1 or more"):
        explore(refuse_zero, size=ipywidgets.IntSlider(0))


@pytest.fixture
def form(page):
    """A form with one box, a preview of it, and a proof of it below."""
    form = Form("lab", sentence="dummy")

    def proof():
        if not form["sentence"]:
            raise LabproofError("It is empty.")
        return f"proof of {form['sentence']}"

    form.show(lambda: (f"preview of {form['sentence']}", b""))
    form.print_live(proof)
    return form


def test_typed_text_reaches_the_preview(page, form):
    page.control("sentence").value = "mine"
    assert "preview of mine" in page.text


def test_the_printed_proof_is_replaced_and_never_stale(page, form):
    assert list(page.outputs.values()) == [{"text/plain": "proof of dummy"}]
    page.control("sentence").value = "mine"
    assert list(page.outputs.values()) == [{"text/plain": "proof of mine"}]


def test_unusable_text_takes_the_printed_proof_away(page, form):
    page.control("sentence").value = ""
    assert list(page.outputs.values()) == [{"text/plain": "It is empty."}]


def test_typed_text_survives_a_restart(page, form):
    assert not SAVED.exists()
    page.control("sentence").value = "mine"
    saved = {"format": 1, "typed": {"sentence": "mine"}, "over": {"sentence": "dummy"}}
    assert json.loads(SAVED.read_text()) == saved
    assert Form("lab", sentence="dummy")["sentence"] == "mine"


@pytest.fixture
def typed_earlier():
    saved = {"format": 1, "typed": {"a": "mine", "b": "mine"}, "over": {"a": "old", "b": "old"}}
    SAVED.write_text(json.dumps(saved))


def test_typed_text_returns_unless_its_parameter_changed(typed_earlier):
    form = Form("lab", a="old", b="from papermill")
    assert form["a"] == "mine"
    assert form["b"] == "from papermill"


def test_a_headless_run_ignores_typed_text(typed_earlier, monkeypatch):
    monkeypatch.setenv(HEADLESS_VARIABLE, "1")
    assert Form("lab", a="old")["a"] == "old"


@pytest.mark.parametrize(
    "content", ['{"format": 1, "ty', "[]", '{"typed": {}, "over": {"a": "old"}}']
)
def test_a_damaged_file_is_named(content):
    SAVED.write_text(content)
    with pytest.raises(LabproofError, match=r"lab-typed\.json is damaged"):
        Form("lab", a="old")
