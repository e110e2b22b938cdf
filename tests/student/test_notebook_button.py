"""The button under a homework's last cell, without a browser."""

import os

import pytest

from labproof.student import hand_in, notebook_button
from labproof.student.preview import Preview
from labproof.student.server import SAVES_VARIABLE
from support.small_homework import save_in_the_lab


class Page:
    def __init__(self, work, monkeypatch):
        self.work = work
        monkeypatch.chdir(work.notebook.parent)
        monkeypatch.setattr(hand_in, "_preview", lambda *_: Preview())
        monkeypatch.setattr(notebook_button, "display", lambda box: setattr(self, "box", box))
        notebook_button.NotebookButton("scale").show()

    def save(self, at):
        save_in_the_lab(self.work.notebook, self.box.model_id)
        os.utime(self.work.notebook, (at, at))

    def press(self, all_the_same=False):
        """Return what then stands under the button."""
        row, messages = self.box.children
        text, offers = messages.children
        (offers if all_the_same else row).children[0].click()
        return text.value


@pytest.fixture
def page(work, monkeypatch):
    return Page(work, monkeypatch)


def test_where_the_page_cannot_save_each_hand_in_needs_a_fresh_save(page):
    assert "Save this notebook" in page.press()
    page.save(at=1e9)
    assert "One step is left" in page.press()
    assert "Save this notebook" in page.press()
    assert "Save this notebook" in page.press()
    page.save(at=2e9)
    assert "One step is left" in page.press()


def test_a_name_in_student_brings_a_question_and_is_never_taken_for_an_id(page, monkeypatch):
    monkeypatch.setenv(SAVES_VARIABLE, "1")
    page.save(at=1e9)
    notebook = page.work.notebook
    notebook.write_text(notebook.read_text().replace('student = \\"\\"', "student = 'Cy D'"))
    assert "Is your id Cy D or ab12?" in page.press()
    assert "cannot be an id" in page.press(all_the_same=True)
    notebook.write_text(notebook.read_text().replace("Cy D", "cd34"))
    page.press()
    assert "download cd34_scale.zip" in page.press(all_the_same=True)


def test_it_still_works_after_its_folder_is_renamed(page, monkeypatch):
    monkeypatch.setenv(SAVES_VARIABLE, "1")
    page.save(at=1e9)
    page.work.notebook.parent.rename(page.work.folder / "scale-old")
    assert "download ab12_scale.zip" in page.press()
