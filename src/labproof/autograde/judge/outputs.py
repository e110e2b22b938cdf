"""What a sealed test prints, shows and raises, in the form that a notebook keeps."""

import base64
import io
import sys
import traceback
from contextlib import suppress
from typing import Any

from IPython.lib.pretty import pretty

from labproof.autograde.crossing.errors import TRACEBACK
from labproof.autograde.crossing.stand_ins import is_stand_in
from labproof.autograde.crossing.wire import Hangup, Uncrossable
from labproof.system.judge_hook import SHOWN_KEY

Output = dict[str, Any]

_LONG_TEXT = 20_000
_MOST_FRAMES = 20
_FIGURE_DPI = 72


class Outputs:
    """Takes the place of stdout and stderr for as long as the judge lives."""

    def __init__(self) -> None:
        self.stdout = _Stream("stdout", self)
        self.stderr = _Stream("stderr", self)
        self.start(bytes_left=0)

    def start(self, bytes_left: int) -> None:
        self.bytes_left = bytes_left
        self._outputs: list[Output] = []

    def taken(self) -> list[Output]:
        outputs, self._outputs = self._outputs, []
        return [
            output | {"text": "".join(output["text"])} if "text" in output else output
            for output in outputs
        ]

    def add_text(self, stream: str, text: str) -> None:
        self.bytes_left -= len(text)
        if self.bytes_left < 0 or not text:
            return
        if self._outputs and self._outputs[-1].get("name") == stream:
            self._outputs[-1]["text"].append(text)
        else:
            self._outputs.append({"output_type": "stream", "name": stream, "text": [text]})

    def add_for_student(self, text: str) -> None:
        """Add a text that feedback shows even if the lines that made it are hidden."""
        self._add_display({"text/plain": "A generated case failed."}, {SHOWN_KEY: text})

    def display(self, *values: Any, **_: object) -> None:
        for value in values:
            self.add_text("stdout", _as_text(value) + "\n")

    def add_result(self, value: Any, count: int) -> None:
        metadata = {}
        if type(value).__module__ == "labproof.lesson.marks":  # a score, with the parts it lost
            _, metadata = value._repr_mimebundle_()
        self._outputs.append(
            {
                "output_type": "execute_result",
                "execution_count": count,
                "data": {"text/plain": _as_text(value)},
                "metadata": metadata,
            }
        )

    def add_error(self, error: BaseException, cell_names: dict[str, str]) -> None:
        """`cell_names` says what to call the files of the instructor's code that may be shown."""
        name = type(error).__name__
        message = "(its text could not be made)"
        with suppress(Exception, Hangup, Uncrossable):  # it may hold an object of the kernel's
            message = str(error)[:_LONG_TEXT]
        lines = [
            f"{cell_names[frame.filename]}, line {frame.lineno}\n    {frame.line}"
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename in cell_names
        ][:_MOST_FRAMES]
        if in_kernel := vars(error).get(TRACEBACK):
            lines.append(in_kernel[:_LONG_TEXT])
        lines = ["Traceback (most recent call last):", *lines, f"{name}: {message}"]
        self._outputs.append(
            {"output_type": "error", "ename": name, "evalue": message, "traceback": lines}
        )

    def add_figures(self) -> None:
        """Show and close the figures that the test has drawn."""
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot is None:
            return
        for number in pyplot.get_fignums():
            picture = io.BytesIO()
            with suppress(Exception):  # a figure that cannot be drawn costs no points
                if self.bytes_left > 0:
                    pyplot.figure(number).savefig(picture, format="png", dpi=_FIGURE_DPI)
                    self.bytes_left -= picture.tell()
                    self._add_display({"image/png": base64.b64encode(picture.getvalue()).decode()})
        pyplot.close("all")

    def _add_display(self, data: dict[str, str], metadata: dict[str, Any] | None = None) -> None:
        self._outputs.append(
            {"output_type": "display_data", "data": data, "metadata": metadata or {}}
        )


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, name: str, outputs: Outputs) -> None:
        self._name = name
        self._outputs = outputs

    def write(self, text: str) -> int:
        self._outputs.add_text(self._name, str.__str__(text))
        return len(text)


def _as_text(value: Any) -> str:
    try:
        return (repr(value) if is_stand_in(value) else str(pretty(value)))[:_LONG_TEXT]
    except Exception:
        return f"<{type(value).__name__}>"
