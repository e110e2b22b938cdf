"""Figures that several labs draw."""

import io
import warnings
from collections.abc import Collection, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from labproof.lesson.cost import Cost
from labproof.lesson.timing import Timing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """Return an empty figure outside pyplot, on white so that it reads in a dark theme too."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained", facecolor="white")


def png(figure: "Figure") -> bytes:
    """Return a figure as the bytes of a PNG file."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # A script that the font lacks is drawn as boxes; that is no fault of the student's.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="png", dpi=96)
    return buffer.getvalue()


def show(figure: "Figure") -> None:
    """Show a figure below the cell, with its title as the text for a screen reader."""
    show_png(png(figure), figure.axes[0].get_title())


def show_png(picture: bytes, description: str) -> None:
    from IPython.display import Image, display

    # Not by Image's `alt`, which Colab's older IPython lacks.
    display(Image(picture), metadata={"image/png": {"alt": description}})


def latency_figure(
    measured: Mapping[int, Timing], modelled_ms: Mapping[int, float], x_label: str
) -> "Figure":
    """Draw every measured run beside the cost model's line. The keys are the sizes tried."""
    figure = new_figure(7, 3.2)
    axes = figure.subplots()
    sizes = [size for size, timing in measured.items() for _ in timing.runs_ms]
    times_ms = [ms for timing in measured.values() for ms in timing.runs_ms]
    axes.plot(sizes, times_ms, "o", alpha=0.5, label="measured (each run)")
    axes.plot(list(modelled_ms), list(modelled_ms.values()), "k--", label="modelled (roofline)")
    axes.set(title="Latency", xlabel=x_label, ylabel="time for one call (ms)", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(_minor_tick_label)
    axes.set_xscale("log", base=2)
    axes.set_xticks(list(measured), [str(size) for size in measured])
    axes.legend()
    return figure


def _minor_tick_label(value: float, _position: float) -> str:
    """Label only 2, 5, 20, 50 and so on, since all the ticks of a log axis would overlap."""
    in_scientific_notation = f"{value:e}"
    if in_scientific_notation.startswith(("2", "5")):
        return f"{value:g}"
    return ""


def loss_figure(curves: Mapping[str, Sequence[float]]) -> "Figure":
    """Draw loss curves: the first as a line and the others as marks, so that equal ones show."""
    figure = new_figure(7, 3.2)
    axes = figure.subplots()
    styles = cycle(("k-", "o", "x", "+", "1"))
    for name, losses in curves.items():
        steps = range(1, len(losses) + 1)
        axes.plot(steps, losses, next(styles), label=name, fillstyle="none")
    axes.set(title="Training loss (measured)", xlabel="step", ylabel="loss (nats for a token)")
    axes.locator_params("x", integer=True)
    axes.legend()
    return figure


def bar_figure(
    title: str,
    x_label: str,
    bars: Mapping[str, float],
    digits: int = 1,
    *,
    unmeasured: Collection[str] | None = None,
) -> "Figure":
    """Draw one bar for each name, and hatch those that `unmeasured` names.

    Without `unmeasured`, a bar is hatched if its name holds "modelled" or "quoted". Released
    notebooks rely on that.
    """
    if unmeasured is None:
        unmeasured = [name for name in bars if "modelled" in name or "quoted" in name]
    figure = new_figure(7, 1.2 + 0.35 * len(bars))
    axes = figure.subplots()
    for place, (name, value) in enumerate(bars.items()):
        if name in unmeasured:
            bar = axes.barh(place, value, color="white", hatch="//", edgecolor="C0")
        else:
            bar = axes.barh(place, value, color="C0", edgecolor="C0")
        axes.bar_label(bar, labels=[f" {value:,.{digits}f}"])
    axes.set_yticks(range(len(bars)), list(bars), parse_math=False)
    axes.set(title=title, xlabel=x_label)
    axes.margins(x=0.18)
    axes.invert_yaxis()
    return figure


def cost_figure(title: str, cost: Cost) -> "Figure":
    """Draw each cause of a cost, and the time in all: with and without overlap, if those differ."""
    bars = dict(cost.parts)
    if cost.serial_ms == cost.overlapped_ms:
        bars["in all"] = cost.overlapped_ms
    else:
        bars["in all, overlapped"] = cost.overlapped_ms
        bars["in all, not overlapped"] = cost.serial_ms
    digits = 1 if cost.serial_ms >= 10 else 3
    return bar_figure(f"{title} (modelled)", "time (ms)", bars, digits, unmeasured=list(bars))
