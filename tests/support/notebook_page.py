"""A notebook that is open in JupyterLab, driven as a student drives it."""

import json

from support.commands import wait_until

_PANEL = "jupyterapp.shell.currentWidget"
_KERNEL_IS_BUSY = f"{_PANEL}.sessionContext.session.kernel.status === 'busy'"


def draw_every_cell(scratch):
    """Have JupyterLab draw the cells out of view too, and no pop-up over them. Call this first."""
    settings = {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false"},
    }
    for name, values in settings.items():
        path = scratch / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))


class NotebookPage:
    def __init__(self, page, address=None):
        """With no address, it is the notebook in front."""
        self.page = page
        if address:
            page.goto(address)
        page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
        page.evaluate(f"{_PANEL}.sessionContext.ready")

    def cells(self):
        return self.page.evaluate(f"{_PANEL}.model.toJSON().cells")

    def number_of(self, words):
        """Return the number of the one code cell that holds these words."""
        (number,) = (
            number
            for number, cell in enumerate(self.cells())
            if cell["cell_type"] == "code" and words in cell["source"]
        )
        return number

    def text_under(self, number):
        """Return what a cell has printed or shown as text, and its error."""
        return "\n".join(_text_of(output) for output in self.cells()[number].get("outputs", []))

    def errors(self):
        outputs = [output for cell in self.cells() for output in cell.get("outputs", [])]
        return [_text_of(output) for output in outputs if output["output_type"] == "error"]

    def element(self, number):
        panel = self.page.evaluate(f"{_PANEL}.id")
        return self.page.locator(f"[id='{panel}'] .jp-Cell").nth(number)

    def type_into(self, number, source):
        self.page.evaluate(
            f"source => {_PANEL}.model.cells.get({number}).sharedModel.setSource(source)", source
        )

    def run(self, number, command="run-cell"):
        """Select a cell, give a command of the Run menu, and wait until it has been carried out."""
        self._start(number, command)
        self._wait_for_the_run()

    def interrupt(self, number):
        """Start a cell, and press the stop button while it runs."""
        for delay_ms in (700, 300, 100):  # less each time, if the cell was too quick
            self._start(number, "run-cell")
            wait_until(lambda: self.page.evaluate(f"!window.isRunning || {_KERNEL_IS_BUSY}"))
            self.page.wait_for_timeout(delay_ms)
            self.command("kernelmenu:interrupt")
            self._wait_for_the_run()
            if "KeyboardInterrupt" in self.text_under(number):
                return
        raise AssertionError(f"The cell was not interrupted: {self.text_under(number)}")

    def command(self, name):
        self.page.evaluate(f"jupyterapp.commands.execute('{name}').then(() => null)")

    def shut_down(self):
        self.page.evaluate(f"{_PANEL}.sessionContext.shutdown()")

    def _start(self, number, command):
        self.page.evaluate(f"""() => {{
            {_PANEL}.content.activeCellIndex = {number};
            {_PANEL}.content.deselectAll();
            window.isRunning = true;
            jupyterapp.commands.execute('notebook:{command}')
                .catch(() => null).then(() => window.isRunning = false);
        }}""")

    def _wait_for_the_run(self):
        self.page.wait_for_function("!window.isRunning", polling=50, timeout=900_000)


def _text_of(output):
    if output["output_type"] == "error":
        return "\n".join(output["traceback"])
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
