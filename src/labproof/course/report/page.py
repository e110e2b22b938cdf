"""The class report, as one page with its figures inside."""

import statistics
from collections import Counter
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader

from labproof.course.grades import Status
from labproof.course.layout import Layout
from labproof.course.report.summary import summarise_course
from labproof.settings import find_course
from labproof.system.packages import missing_package

_TEMPLATES = Environment(loader=PackageLoader("labproof.course.report", ""), autoescape=True)
_TEMPLATES.filters.update(median=statistics.median, counted=Counter)


@dataclass(frozen=True)
class Report:
    html: str
    note: str = ""  # why it has no figures, and what adds them


def class_report(layout: Layout) -> Report:
    """Return the page. Its numbers are all in tables, and in figures too if matplotlib is here."""
    course = find_course(layout.root)
    summaries = summarise_course(layout, course)
    if missing := missing_package("matplotlib"):
        note = f"The figures are left out. {missing}"
        pictures = {}
    else:
        from labproof.course.report.figures import pictures_of

        note = ""
        pictures = {homework.name: pictures_of(homework) for homework in summaries}
    html = _TEMPLATES.get_template("page.html").render(
        course=course, summaries=summaries, statuses=list(Status), pictures=pictures, note=note
    )
    return Report(html, note)
