"""The Hand in button under a homework's last cell."""

import os
from pathlib import Path

import ipywidgets as widgets
from IPython.display import display

from labproof.errors import LabproofError
from labproof.student.doubts import Doubt
from labproof.student.hand_in_widgets import Messages, ask_what_is_in_doubt, hand_in_and_show
from labproof.student.homework import Homework
from labproof.student.server import SAVES_VARIABLE

_SAVE = "Save this notebook with Ctrl+S (⌘S on a Mac), and press Hand in again."


class NotebookButton:
    def __init__(self, name: str) -> None:
        self._name = name
        self._folder = Path.cwd()
        self._messages = Messages()
        button = self._messages.button("Hand in", self._pressed, "primary")
        self._box = widgets.VBox([widgets.HBox([button]), self._messages.box])
        self._saved_when_asked: float | None = None  # the file's time, when we asked for a save

    def show(self) -> None:
        display(self._box)

    def _pressed(self) -> None:
        hand_in_and_show(self._saved_homework, self._messages, ask=self._ask)

    def _saved_homework(self) -> Homework:
        """A kernel is not told its notebook's name. But only that file holds this very button."""
        # The working folder follows a folder that is renamed, and the first survives a `%cd`.
        notebooks = [*self._folder.glob("*.ipynb"), *Path.cwd().glob("*.ipynb")]
        for path in sorted(notebooks, key=os.path.getmtime, reverse=True):
            if self._box.model_id.encode() in path.read_bytes():
                return Homework(self._name, path.parent, open_notebook=path)
        self._saved_when_asked = 0.0
        raise LabproofError(_SAVE)

    def _ask(self, homework: Homework) -> None:
        """Where the page cannot save for the student, only a save since the last press will do."""
        ask_what_is_in_doubt(homework)
        if os.environ.get(SAVES_VARIABLE):
            return
        assert homework.open_notebook
        saved = os.path.getmtime(homework.open_notebook)
        if self._saved_when_asked in (None, saved):
            self._saved_when_asked = saved
            raise Doubt(f"Only what you have saved goes out. {_SAVE}")
        self._saved_when_asked = None
