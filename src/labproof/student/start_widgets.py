"""The live start page: the box for the id, the table, and a button for each next step."""

import html
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ipywidgets as widgets
from IPython.display import DisplayHandle, Markdown, display

from labproof.errors import LabproofError
from labproof.settings import find_course_file, find_workspace
from labproof.student.exchange import Exchange
from labproof.student.hand_in_widgets import Messages, hand_in_and_show
from labproof.student.homework import Homework, find_homework
from labproof.student.lab_verdicts import judge_new_proofs, known_verdicts
from labproof.student.progress import Progress
from labproof.student.results import Awaited, fetch_results, has_news
from labproof.student.table import progress_table
from labproof.student.uploads import add_homework
from labproof.student.workspace import renew_files
from labproof.student_id import find_id, store_id

# Our JupyterLab extension presses this button whenever the student comes back to the page.
_REFRESH = "labproof-refresh"
# And this hidden one every two seconds while the page is in view. It is not there for ever, since
# a hub takes each press for activity.
_LOOK = "labproof-look"
_SECONDS_OF_LOOKING = 30 * 60
_ROW = {"flex_flow": "row wrap", "align_items": "center"}


class StartWidgets:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._table = DisplayHandle()
        self._id_messages = Messages()
        self._messages = Messages()
        self._stored_id = ""
        self._result_is_for = ""  # the homework whose hand-in the messages show
        self._who = widgets.HTML()
        self._id_box = widgets.Text(description="Your id", continuous_update=False)
        self._id_box.style.description_width = "initial"
        self._buttons = widgets.HBox(layout=_ROW)
        # By label. A button that was made anew would lose a click that is on its way.
        self._made: dict[str, widgets.Button] = {}
        self._refresh_button = self._messages.button("Refresh", self._refresh)
        self._refresh_button.add_class(_REFRESH)
        self._awaited: Awaited = {}
        self._looks_until = 0.0
        self._look_button = widgets.Button(layout={"display": "none"})
        self._look_button.on_click(lambda _: self._look_for_results())
        self._upload = widgets.FileUpload(
            accept=".ipynb,.zip", description="Add a homework", layout={"width": "auto"}
        )
        self._upload.observe(lambda _change: self._messages.reporting_errors(self._add), "value")

    def show(self) -> None:
        # The box reports its text on Enter and when it loses the focus, so the button need not.
        row = widgets.HBox([self._id_box, widgets.Button(description="Save")], layout=_ROW)
        display(widgets.VBox([row, self._who, self._id_messages.box]))
        self._buttons.children = [self._refresh_button]
        # Above the table, which can fill a laptop's screen.
        display(widgets.VBox([self._buttons, self._messages.box, self._look_button]))
        self._table.display(Markdown(""))
        self._id_box.observe(lambda _: self._id_messages.reporting_errors(self._set_id), "value")
        self._messages.reporting_errors(self._refresh)

    def _set_id(self) -> None:
        before, typed = self._stored_id, self._id_box.value.strip()
        if typed == before:
            self._id_messages.clear()
            return
        store_id(self._folder, typed)
        if before:
            self._id_messages.say(
                f"Your id was {before}. Your tasks and proofs are drawn from your id, so run your "
                "labs and homework again, and hand in again."
            )
        else:
            self._id_messages.clear()
        self._messages.reporting_errors(self._refresh)

    def _refresh(self) -> None:
        stored = find_id(self._folder)
        if stored != self._stored_id:  # it may have been set in a terminal
            self._stored_id = stored
            self._id_box.value = stored
        if find_workspace(self._folder) == self._folder:
            renew_files(self._folder)
        progress = Progress(self._folder)
        self._withdraw_an_outdated_result(progress)
        self._who.value = _who_markup(progress)
        self._buttons.children = [*self._next_steps(progress), self._refresh_button]
        self._table.update(Markdown(progress_table(progress, known_verdicts(self._folder))))
        # These two can take some seconds, so the page is shown before them and again after.
        self._awaited = fetch_results(progress)
        self._looks_until = time.monotonic() + _SECONDS_OF_LOOKING
        if self._awaited:
            self._look_button.add_class(_LOOK)
        verdicts = judge_new_proofs(self._folder, list(progress.proofs.values()))
        self._table.update(Markdown(progress_table(progress, verdicts)))

    def _look_for_results(self) -> None:
        if has_news(self._awaited):
            self._awaited = {}  # or a refresh that fails would be tried at every look
            self._messages.reporting_errors(self._refresh)
        elif time.monotonic() > self._looks_until:
            self._look_button.remove_class(_LOOK)

    def _next_steps(self, progress: Progress) -> list[widgets.Widget]:
        buttons = []
        for name in (week.homework for week in progress.weeks):
            if progress.can_be_fetched(name):
                fetch = partial(self._fetch, name)
                buttons.append(self._button(f"Fetch {name}", fetch, "success"))
            elif name in progress.homework:
                hand_in = partial(self._hand_in, name)
                buttons.append(self._button(f"Hand in {name}", hand_in, "primary"))
        return buttons if progress.exchange else [self._upload, *buttons]

    def _button(self, label: str, action: Callable[[], None], style: str) -> widgets.Button:
        if label not in self._made:
            self._made[label] = self._messages.button(label, action, style)
        return self._made[label]

    def _hand_in(self, name: str) -> None:
        def afterwards() -> None:
            self._refresh()
            self._result_is_for = name

        self._result_is_for = ""
        hand_in_and_show(partial(self._find, name), self._messages, afterwards)

    def _withdraw_an_outdated_result(self, progress: Progress) -> None:
        homework = progress.homework.get(self._result_is_for)
        if homework and not progress.is_as_sent(homework):
            self._result_is_for = ""
            self._messages.say(
                f"{homework.name} has changed since you pressed Hand in. Press it again.", True
            )

    def _find(self, name: str) -> Homework:
        homework = find_homework(self._folder, name)
        if homework is None:
            raise LabproofError(f"The folder {name} has no notebook any more. Press Refresh.")
        return homework

    def _fetch(self, name: str) -> None:
        if exchange := Exchange.find(self._folder):
            exchange.fetch(name)
        self._messages.say(f"Fetched {name}. Click on it in the table.")
        self._refresh()

    def _add(self) -> None:
        uploads, self._upload.value = self._upload.value, ()
        for upload in uploads:
            self._messages.say(add_homework(self._folder, upload.name, upload.content.tobytes()))
            self._refresh()


def _who_markup(progress: Progress) -> str:
    if progress.student:
        who = f"You are <b>{html.escape(progress.student)}</b>"
    else:
        who = (
            "<b>Type the id that your course knows you by, and press Enter.</b> Your tasks and "
            "proofs are drawn from it. You are"
        )
    if find_course_file(progress.folder):
        text = f"{who} in {html.escape(str(progress.course))}."
    elif progress.exchange and progress.exchange.course_id:
        text = f"{who} in a course that has not named itself yet."
    elif progress.exchange:
        text = (
            f"{who} in no course yet, and a proof counts only for the course that it was made in. "
            "Wait for the first homework, or fetch one under Nbgrader ▸ Assignment List."
        )
    else:
        text = (
            f"{who} in no course yet, so this is practice. If you have a course, press "
            "<b>Add a homework</b> before you start a lab."
        )
    return f"<div style='line-height: 1.5'>{text}</div>"
