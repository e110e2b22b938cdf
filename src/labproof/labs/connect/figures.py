"""The figures of lab `connect`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from labproof.lesson.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def timeline_figure(spans: Mapping[int, tuple[float, float]], modelled_end: float) -> "Figure":
    """Draw when each task of a job array waited, and when it ran.

    `spans` holds each task's start and end, in seconds after the submission.
    """
    figure = new_figure(7, 3)
    axes = figure.subplots()
    tasks = list(spans)
    starts = [start for start, _end in spans.values()]
    lengths = [end - start for start, end in spans.values()]
    axes.barh(tasks, starts, color="white", edgecolor="grey", hatch="//", label="queued (measured)")
    axes.barh(tasks, lengths, left=starts, label="running (measured)")
    axes.axvline(modelled_end, color="black", linestyle="--", label="end (modelled)")
    axes.set(title="One job array", xlabel="time since it was submitted (s)", ylabel="task")
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3)
    return figure
