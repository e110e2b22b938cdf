"""Text boxes whose content outlives the kernel."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.lesson.widgets import explore, is_headless


@dataclass(frozen=True, kw_only=True)
class _SavedForm:
    """The content of `NAME-typed.json`."""

    format: int = 1
    typed: dict[str, str]
    over: dict[str, str]  # the parameters' values that the typed text replaced


_NOT_READY = {"text/plain": "Working... If this stays, run this cell again."}
# By a form's file. Boxes whose cell is run again must still reach the text printed below them.
_refresh_printed: dict[Path, Callable[[], None]] = {}


def typed_in_boxes(folder: Path, name: str) -> list[str]:
    """Return the parameters over which a student has typed other text, in the form of this name."""
    from pydantic import TypeAdapter

    try:
        saved = TypeAdapter(_SavedForm).validate_json((folder / f"{name}-typed.json").read_bytes())
    except (FileNotFoundError, ValueError):  # the form itself reports a damaged file
        return []
    return [key for key, text in saved.typed.items() if text != saved.over.get(key)]


class Form:
    """One box for each parameter. What is typed is kept in `NAME-typed.json`.

    Typed text is tied to the parameter value that it replaced. So it comes back after a restart,
    and gives way when that parameter is edited or set by papermill.
    """

    def __init__(self, name: str, **parameters: str) -> None:
        self._path = Path(f"{name}-typed.json").absolute()
        self._parameters = {key: str(value) for key, value in parameters.items()}
        self._headless = is_headless()
        self._values = dict(self._parameters)
        if not self._headless:
            self._values.update(self._typed_earlier())

    def __getitem__(self, key: str) -> str:
        return self._values[key]

    def show(self, preview: Callable[[], tuple[str, bytes]]) -> None:
        """Show the boxes above `preview`'s text and PNG, which follow what is typed."""
        from ipywidgets import Text

        def view(**typed: str) -> tuple[str, bytes]:
            if typed != self._values:
                self._take(typed)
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
            # If this is interrupted, the old text must not stay beside the new values.
            handle.update(_NOT_READY, raw=True)
            try:
                text = make_text()
            except LabproofError as error:
                text = str(error)
            handle.update({"text/plain": text}, raw=True)

        handle.display(_NOT_READY, raw=True)
        _refresh_printed[self._path] = refresh
        refresh()

    def _take(self, typed: dict[str, str]) -> None:
        """Make newly typed text the form's values, and save it."""
        self._values = typed
        if refresh := _refresh_printed.get(self._path):
            refresh()
        saved = _SavedForm(typed=typed, over=self._parameters)
        write_atomically(self._path, json.dumps(asdict(saved), indent=1))

    def _typed_earlier(self) -> dict[str, str]:
        """Return the saved text of each box whose parameter has not changed since."""
        if not self._path.exists():
            return {}
        from pydantic import TypeAdapter

        try:
            saved = TypeAdapter(_SavedForm).validate_python(json.loads(self._path.read_bytes()))
            return {
                key: saved.typed[key]
                for key, value in self._parameters.items()
                if saved.over.get(key) == value
            }
        except (ValueError, KeyError) as error:
            raise LabproofError(
                f"{self._path} is damaged. Move it away and run this cell again."
            ) from error
