"""The report's figures. Only this part of it needs matplotlib."""

import base64
from collections import Counter

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from labproof.course.report.summary import ClassSpeeds, HomeworkSummary
from labproof.lesson.figures import bar_figure, new_figure, png

_MOST_BARS = 8


def pictures_of(homework: HomeworkSummary) -> list[dict[str, str]]:
    """Return a `title` and a base64 `png` for each figure that there are numbers for."""
    figures = []
    if homework.scores:
        figures.append(_scores_figure(homework))
    if homework.failed_checks:
        figures.append(_counts_figure("Checks most often failed", homework.failed_checks))
    if homework.verdicts:
        figures.append(_counts_figure("Verdicts", homework.verdicts))
    figures.extend(_speeds_figure(speeds) for speeds in homework.speeds)
    return [
        {"title": figure.axes[0].get_title(), "png": base64.b64encode(png(figure)).decode()}
        for figure in figures
    ]


def _scores_figure(homework: HomeworkSummary) -> Figure:
    figure = new_figure(7, 2.6)
    axes = figure.subplots()
    highest = max(homework.max_score, *homework.scores, 1)  # extra credit can pass full marks
    axes.hist(homework.scores, bins=20, range=(0, highest), edgecolor="white")
    axes.set(title="Scores, after late penalties", xlabel="points", ylabel="students")
    axes.locator_params("y", integer=True)
    return figure


def _counts_figure(title: str, counts: Counter[str]) -> Figure:
    bars = dict(counts.most_common(_MOST_BARS))
    return bar_figure(title, "students", bars, digits=0, unmeasured=())


def _speeds_figure(speeds: ClassSpeeds) -> Figure:
    backends = list(speeds.by_backend)[:_MOST_BARS]
    figure = new_figure(7, 1.4 + 0.4 * len(backends))
    axes = figure.subplots()
    labels = []
    plotted = []
    for place, backend in enumerate(backends):
        values = speeds.by_backend[backend]
        axes.plot(values, [place] * len(values), "o", color="C0", alpha=0.5)
        labels.append(f"{backend} ({len(values)})")
        plotted.extend(values)
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set_ylim(len(labels) - 0.5, -0.5)

    axes.set(title="By backend (measured by the students)", xlabel=speeds.label, xscale="log")
    axes.set_xlim(min(plotted) / 4, max(plotted) * 4)
    is_narrow = max(plotted) < 30 * min(plotted)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    return figure
