"""Text boxes whose content outlives the kernel."""

import json
from collections.abc import Callable
from pathlib import Path

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.lesson.widgets import explore, is_headless

_FORMAT = 1


class Form:
    """One box for each parameter. What is typed is kept in `NAME-typed.json`.

    Typed text is tied to the parameter value that it replaced. So it comes back after a restart,
    and gives way when that parameter is edited or set by papermill.
    """

    def __init__(self, name: str, **parameters: str) -> None:
        self._path = Path(f"{name}-typed.json").absolute()
        self._parameters = {key: str(value) for key, value in parameters.items()}
        self._headless = is_headless()
        self._values = self._parameters | ({} if self._headless else self._load())
        self._refresh_printed: Callable[[], None] = lambda: None

    def __getitem__(self, key: str) -> str:
        return self._values[key]

    def show(self, preview: Callable[[], tuple[str, bytes]]) -> None:
        """Show the boxes above `preview`'s text and PNG, which follow what is typed."""
        from ipywidgets import Text

        def view(**typed: str) -> tuple[str, bytes]:
            if typed != self._values:
                self._values = typed
                self._refresh_printed()
                saved = {"format": _FORMAT, "typed": typed, "over": self._parameters}
                write_atomically(self._path, json.dumps(saved, indent=1))
            return preview()

        boxes = {key: Text(value, layout={"width": "95%"}) for key, value in self._values.items()}
        explore(view, **boxes)

    def print_live(self, make_text: Callable[[], str]) -> None:
        """Print `make_text()`, and print over it on each change so that it is never stale."""
        if self._headless:
            print(make_text())
            return
        from IPython.display import DisplayHandle

        handle = DisplayHandle()

        def refresh() -> None:
            try:
                text = make_text()
            except LabproofError as error:
                text = str(error)
            handle.update({"text/plain": text}, raw=True)

        handle.display({"text/plain": make_text()}, raw=True)
        self._refresh_printed = refresh

    def _load(self) -> dict[str, str]:
        if not self._path.exists():
            return {}
        try:
            saved = json.loads(self._path.read_bytes())
            return {
                key: str(saved["typed"][key])
                for key, value in self._parameters.items()
                if saved["over"].get(key) == value
            }
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise LabproofError(
                f"{self._path} is damaged. Move it away and run this cell again."
            ) from error
