"""Widgets above a text and a picture that follow them."""

import html
import os
from collections.abc import Callable
from typing import Any

from labproof.errors import LabproofError
from labproof.places import HEADLESS_VARIABLE


def is_headless() -> bool:
    return bool(os.environ.get(HEADLESS_VARIABLE))


def explore(view: Callable[..., str | tuple[str, bytes]], /, **controls: Any) -> None:
    """`view` takes each control's value by name, and returns a text, or a text and a PNG."""
    import ipywidgets as widgets
    from IPython.display import Image, display

    def current() -> tuple[str, bytes]:
        shown = view(**{name: control.value for name, control in controls.items()})
        return (shown, b"") if isinstance(shown, str) else shown

    if is_headless():
        message, image = current()
        print(message)
        if image:
            display(Image(image))
        return

    # Not an Output widget, which hides errors and can hang plain papermill.
    text, picture = widgets.HTML(), widgets.Image(layout={"max_width": "760px"})

    def refresh(_: object = None) -> None:
        try:
            message, picture.value = current()
        except (LabproofError, OSError) as error:
            message, picture.value = str(error), b""
        picture.layout.display = None if picture.value else "none"
        style = "white-space: pre-wrap; line-height: 1.3"
        text.value = f"<pre style='{style}'>{html.escape(message)}</pre>"

    for name, control in controls.items():
        control.description = control.description or name
        control.style.description_width = "9em"
        control.continuous_update = False
        control.observe(refresh, "value")
    refresh()
    display(widgets.VBox([*controls.values(), text, picture]))
