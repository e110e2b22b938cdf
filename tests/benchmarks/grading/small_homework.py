"""`nbgrader autograde` on a homework of two tests, stock and with labproof."""

import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.grading.graders import (
    SEALED_AND_ISOLATED,
    STOCK_COMMAND,
    STOCK_CONFIG,
    assert_sealed_and_isolated,
)
from benchmarks.grading.tables import (
    how_timed,
    on_the_line,
    print_head,
    print_row,
    spread,
    times_faster,
)
from benchmarks.grading.timing import timed
from benchmarks.grading.work import WORK
from support.courses import cell_named


@dataclass(frozen=True)
class Run:
    size: int
    seconds: float
    again: float  # a second run, with nothing changed
    peak_mb: float
    scores: list

    def scaled_to(self, size):
        """For stock, whose second run grades nobody, and so takes the time of its start."""
        return on_the_line(size, (0, self.again), (self.size, self.seconds))


def minilm(sizes):
    _compare("minilm", sizes.stock_sample, {sizes.small: sizes.runs, sizes.usual: sizes.runs})


def trivial(sizes):
    runs = {sizes.small: sizes.runs, sizes.usual: sizes.runs, sizes.large: 1}
    _compare("trivial", sizes.trivial_sample, runs)


def loading(sizes):
    _compare("loading", sizes.least_sample, {sizes.usual: 1})


def raising(sizes):
    _compare("raising", sizes.least_sample, {sizes.usual: 1})


def large_minilm(sizes):
    _compare("minilm", sizes.least_sample, {sizes.small: 1, sizes.usual: 1, sizes.large: 1})


def _compare(name, sample, runs_by_size):
    stock, ours = [], {size: [] for size in runs_by_size}
    # In turn, so that a machine that grows slower or faster favours neither.
    for turn in range(max(runs_by_size.values())):
        stock.append(_graded_by_stock(name, sample))
        for size, runs in runs_by_size.items():
            if turn < runs:
                ours[size].append(_graded_by_labproof(name, size))
                _assert_same_scores(ours[size][-1].scores, stock[-1].scores)
    _print_table(name, stock, ours)


def _graded_by_stock(name, size):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, f"stock-{size}-{name}")
        course = WORK[name].course(root, size, grader="")
        course.configure(grader=STOCK_CONFIG)
        first, again = (timed(root, *STOCK_COMMAND, "autograde", "ps") for _ in range(2))
        return _checked(name, course, size, first, again)


def _graded_by_labproof(name, size):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, f"labproof-{size}-{name}")
        course = WORK[name].course(root, size, config=SEALED_AND_ISOLATED)
        first = timed(root, "nbgrader", "autograde", "ps", watch_memory=True)
        assert_sealed_and_isolated(first.log, tests=2)
        again = timed(root, "nbgrader", "autograde", "ps")
        return _checked(name, course, size, first, again)


def _checked(name, course, size, first, again):
    if name == "raising":
        error = cell_named(course.autograded("s0002"), "code").outputs[-1]
        assert "modeling_bert" in "".join(error.traceback), error
    scores = WORK[name].checked_scores(course, size)
    return Run(size, first.seconds, again.seconds, first.peak_mb, scores)


def _assert_same_scores(ours, stock):
    """A student beyond stock's sample must have stock's scores for the same answer."""
    for number, scores in enumerate(ours):
        assert scores == stock[number if number < len(stock) else number % 3], number


def _print_table(name, stock, ours):
    print_head("work", "stock, s", "labproof, s", "times faster", "peak, MB", "again, s")
    for size, runs in ours.items():
        theirs, seconds = [run.scaled_to(size) for run in stock], [run.seconds for run in runs]
        print_row(
            f"{size:,} {name}",
            f"{spread(theirs)}, {how_timed(stock[0].size, size)}",
            spread(seconds),
            times_faster(theirs, seconds),
            f"{max(run.peak_mb for run in runs):,.0f}",
            spread([run.again for run in runs]),
        )
    start, each = median(run.again for run in stock), median(map(_stock_seconds_each, stock))
    print(f"\nStock starts in {start:.1f} s, and takes {1000 * each:,.0f} ms for each submission.")
    points = [(size, median(run.seconds for run in runs)) for size, runs in ours.items()]
    for fewer, more in pairwise(points):
        start = on_the_line(0, fewer, more)
        each = on_the_line(1, fewer, more) - start
        print(
            f"From {fewer[0]:,} to {more[0]:,}, labproof takes {1000 * each:,.0f} ms for each "
            f"further submission, which leaves {start:.1f} s for its start."
        )


def _stock_seconds_each(run):
    return (run.seconds - run.again) / run.size
