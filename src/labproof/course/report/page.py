"""The class report, as one page with its figures inside."""

import base64
import itertools
import statistics
from collections.abc import Iterator

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from labproof.course.grades import questions, standings
from labproof.course.layout import Layout
from labproof.course.report.facts import SPEEDS, Facts, facts_of
from labproof.lesson.figures import bar_figure, new_figure, png
from labproof.settings import find_course

_MOST_BARS = 8


def class_report(layout: Layout) -> str:
    course, asked = find_course(layout.root), questions(layout)
    groups = itertools.groupby(standings(layout), lambda row: row.assignment)
    order = list(course.homework or ())
    everything = [facts_of(layout, list(rows), asked) for _, rows in groups]
    everything.sort(
        key=lambda facts: order.index(facts.name) if facts.name in order else len(order)
    )
    sections = [
        (
            facts,
            [(f.axes[0].get_title(), base64.b64encode(png(f)).decode()) for f in _figures(facts)],
        )
        for facts in everything
    ]
    templates = Environment(loader=PackageLoader(str(__package__), ""), autoescape=True)
    return templates.get_template("page.html").render(
        course=course, sections=sections, median=statistics.median
    )


def _figures(facts: Facts) -> Iterator[Figure]:
    if facts.scores:
        figure = new_figure(7, 2.6)
        axes = figure.subplots()
        axes.hist(
            facts.scores, 20, range=(0, max(facts.max_score, *facts.scores, 1)), edgecolor="white"
        )
        axes.set(title="Scores, after late penalties", xlabel="points", ylabel="students")
        axes.locator_params("y", integer=True)
        yield figure
    for title, counts in (("Checks most often failed", facts.failed), ("Verdicts", facts.verdicts)):
        if counts:
            yield bar_figure(title, "students", dict(counts.most_common(_MOST_BARS)), 0)
    for name, by_backend in facts.speeds.items():
        commonest = sorted(by_backend.items(), key=lambda pair: -len(pair[1]))[:_MOST_BARS]
        figure = new_figure(7, 1.4 + 0.4 * len(commonest))
        axes = figure.subplots()
        for place, (_, values) in enumerate(commonest):
            axes.plot(values, [place] * len(values), "o", color="C0", alpha=0.5)
        labels = [f"{backend} ({len(values)})" for backend, values in commonest]
        axes.set_yticks(range(len(labels)), labels, parse_math=False)
        axes.set(title="By backend (measured by the students)", xlabel=SPEEDS[name], xscale="log")
        axes.set_ylim(len(labels) - 0.5, -0.5)
        values = [value for _, each in commonest for value in each]
        axes.set_xlim(min(values) / 4, max(values) * 4)
        is_narrow = max(values) < 30 * min(values)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        yield figure
