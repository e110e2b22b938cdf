"""The Hand in button, and what appears under it."""

import base64
import html
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import ipywidgets as widgets

from labproof.errors import LabproofError
from labproof.student.doubts import Doubt, ask_about_the_id, raise_any_doubt
from labproof.student.exchange import Exchange
from labproof.student.hand_in import HandedIn, send
from labproof.student.homework import Homework

# Our JupyterLab extension holds back a click on such a button until every open file is saved.
SAVES_FIRST = "labproof-saves"
_LARGEST_LINK_BYTES = 20 * 2**20
_BOX = "border-left: 4px solid {colour}; padding: 4px 12px; line-height: 1.5"
_GOOD, _BAD, _PLAIN = "#2e7d32", "#e65100", "#9e9e9e"
_WORKING = (
    "Running your homework from the top, to check it. That can take a minute or two. "
    "Keep this page open."
)


class Messages:
    """The place on a page where the result of the last button appears."""

    def __init__(self) -> None:
        self._text = widgets.HTML()
        self._buttons = widgets.HBox()
        self.box = widgets.VBox([self._text, self._buttons])
        self.box.add_class("labproof-messages")

    def say(self, text: str, is_bad: bool = False) -> None:
        self.show(_as_lines(text), _BAD if is_bad else _PLAIN)

    def show(self, markup: str, colour: str) -> None:
        self._buttons.children = []
        self._text.value = f"<div style='{_BOX.format(colour=colour)}'>{markup}</div>"

    def clear(self) -> None:
        self._buttons.children = []
        self._text.value = ""

    def offer(self, choice: widgets.Button) -> None:
        self._buttons.children = [choice]

    def button(self, label: str, action: Callable[[], None], style: str = "") -> widgets.Button:
        """Return a button whose errors appear here. A widget's would otherwise be lost."""
        button = widgets.Button(description=label, button_style=style, layout={"width": "auto"})
        button.add_class(SAVES_FIRST)

        def clicked(_button: widgets.Button) -> None:
            button.disabled = True
            try:
                self.reporting_errors(action)
            finally:
                button.disabled = False

        button.on_click(clicked)
        return button

    def reporting_errors(self, action: Callable[[], None]) -> None:
        try:
            action()
        except (LabproofError, OSError) as error:
            self.say(str(error), is_bad=True)
        except KeyboardInterrupt:
            self.say("That was interrupted before it was done. Press the button again.", True)
        except Exception as error:
            self.say(f"That failed: {error!r}. Show this to your instructor.", is_bad=True)


def ask_what_is_in_doubt(homework: Homework) -> None:
    raise_any_doubt(homework)
    ask_about_the_id(homework)


def hand_in_and_show(
    find: Callable[[], Homework],
    messages: Messages,
    afterwards: Callable[[], None] = lambda: None,
    ask: Callable[[Homework], None] = ask_what_is_in_doubt,
) -> None:
    """`find` is called on each press, since the student may have mended something meanwhile."""
    try:
        homework = find()
        ask(homework)
        messages.say(_WORKING)
        result = send(homework, Exchange.find(homework.folder))
    except Doubt as doubt:
        messages.say(f"Not handed in. {doubt}", is_bad=True)
        without_asking = partial(hand_in_and_show, find, messages, afterwards, ask=lambda _: None)
        messages.offer(messages.button("Hand in all the same", without_asking))
    except (LabproofError, OSError) as error:
        messages.say(f"Not handed in. {error}", is_bad=True)
    else:
        messages.show(_result_markup(result), _BAD if result.preview.needs_mending else _GOOD)
        with suppress(LabproofError, OSError, KeyboardInterrupt):  # the result must stay in view
            afterwards()


def _result_markup(result: HandedIn) -> str:
    name, whose = html.escape(result.homework.name), html.escape(result.whose)
    if result.file is None:
        outcome = f"<b>Handed in</b> {name} as {whose}."
    else:
        outcome = (
            f"<b>One step is left:</b> {_download_link(result.file)}, and upload it where your "
            f"course takes homework. It is for {whose}. If you change anything, hand in again."
        )
    if result.preview.needs_mending:
        outcome += " You can still mend what is wrong below."
    headline = f"<b>{_as_lines(result.preview.headline)}</b>"
    style = "white-space: pre-wrap; line-height: 1.35; margin-top: 6px"
    details = f"<pre style='{style}'>{html.escape(result.preview.details)}</pre>"
    return f"{headline}<br>{outcome}{details}"


def _download_link(file: Path) -> str:
    """The link holds the file, so it works whatever serves the notebook."""
    name = html.escape(file.name)
    if file.stat().st_size > _LARGEST_LINK_BYTES:
        return f"right-click {name} in the list of files and choose Download"
    address = f"data:application/zip;base64,{base64.b64encode(file.read_bytes()).decode()}"
    style = "color: var(--jp-content-link-color, blue); text-decoration: underline"
    return f"<a download='{name}' href='{address}' style='{style}'>download {name}</a>"


def _as_lines(text: str) -> str:
    return html.escape(text).replace("\n", "<br>")
