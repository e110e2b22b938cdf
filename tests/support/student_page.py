"""JupyterLab as a student uses it: by clicking and typing, and with no command for saving."""

_PANEL = "jupyterapp.shell.currentWidget"
_SET_ANSWER = f"""([name, source]) => {_PANEL}.content.widgets
    .find(cell => cell.model.getMetadata("nbgrader")?.grade_id === name)
    .model.sharedModel.setSource(source)"""


class StudentPage:
    def __init__(self, page):
        self.page = page
        page.set_default_timeout(180_000)

    @property
    def front(self):
        """The document in front."""
        return self.page.locator(f"[id='{self.page.evaluate(f'{_PANEL}.id')}']")

    def give_id(self, student):
        box = self.page.get_by_label("Your id")
        box.fill(student)
        box.press("Enter")
        self.wait_for(f"You are {student}")

    def press(self, label):
        self.front.get_by_role("button", name=label, exact=True).click()

    def wait_for(self, words):
        self.front.get_by_text(words).first.wait_for()

    def row(self, words):
        """The text of the start page's row that has these words, once one has."""
        return self.front.locator("tr", has_text=words).first.inner_text()

    def message(self, words):
        """The text under the buttons, once it has these words."""
        return self.front.locator(".labproof-messages", has_text=words).inner_text()

    def open_link(self, text, title):
        self.front.get_by_role("link", name=text, exact=True).click()
        self.page.wait_for_function(f"{_PANEL}.title.label !== 'start.ipynb'")
        self.front.get_by_role("heading", name=title).wait_for()
        self.page.evaluate(f"{_PANEL}.sessionContext.ready")

    def go_to(self, file_name):
        self.page.locator("#jp-main-dock-panel .lm-TabBar-tab", has_text=file_name).click()
        self.page.wait_for_function(f"{_PANEL}.title.label === {file_name!r}")

    def answer(self, answers):
        for name, source in answers.items():
            self.page.evaluate(_SET_ANSWER, [name, source])

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.restored; await jupyterapp.commands.execute(name, args) }",
            [name, arguments],
        )

    def screenshot(self, path):
        self.page.screenshot(path=path)
