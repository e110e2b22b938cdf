"""The review page and Formgrader, in Chromium, on one class of 2,000."""

import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import TimeoutError as BrowserTimeout

from benchmarks.large_class import QUESTION, graded_class
from support.browser import chromium, jupyterlab
from support.review_page import marking_address, open_formgrader, press, review_command, settle

STUDENTS = 2000
ANSWERS = 100
SECONDS_FOR_FORMGRADER = 30
# From the key that marks, through its saving and the key that goes on, until the next answer has
# been drawn. Timed in the page, so that Playwright's own delays are left out.
STOPWATCH = """() => {
  const screen = document.getElementById("marking");
  window.lap = null;
  addEventListener("keydown", event => { if (event.key === "1") window.start = event.timeStamp; }, true);
  new MutationObserver(() => {
    if (screen.hasAttribute("data-busy")) return;
    requestAnimationFrame(() => setTimeout(() => (window.lap = performance.now() - window.start)));
  }).observe(screen, { attributeFilter: ["data-busy"] });
}"""


def run():
    with tempfile.TemporaryDirectory() as folder:
        course = graded_class(Path(folder, "course"), STUDENTS)
        print(f"{STUDENTS:,} students in homework minilm.\n\n| what | time |\n|---|---|")
        with chromium() as page:
            time_review(course, page)
            time_formgrader(course, page, Path(folder, "jupyter"))


def time_review(course, page):
    def open_the_class():
        page.goto(link)
        page.locator("#class tr").nth(1).wait_for()

    def open_the_question():
        page.goto(marking_address(link, QUESTION.cell, QUESTION.notebook))
        settle(page)

    start = time.perf_counter()
    with review_command(course.root, course.assignment) as (line,):
        _row("the command starts, and prints its link", f"{time.perf_counter() - start:.1f} s")
        link = line.split()[-1]
        _row("the class opens, the first time", f"{_seconds(open_the_class):.2f} s")
        _row("the question opens, the first time", f"{_seconds(open_the_question):.2f} s")
        _row("mark and next answer, while the class is read and compared", _laps(course, page))
        _row("the class opens again", f"{_seconds(open_the_class):.2f} s")
        page.wait_for_selector("main:not([data-pending])", timeout=600_000)
        _row("the comparison has ended, after the start", f"{time.perf_counter() - start:.0f} s")
        open_the_question()
        _row("mark and next answer, after that", _laps(course, page))
        changing = _seconds(lambda: press(page, "e12\n"))
        assert not page.inner_text("#problem")
        _row(f"an item changes that {_marked(course):,} students have", f"{changing:.1f} s")


def _laps(course, page):
    before = _marked(course)
    page.evaluate(STOPWATCH)
    laps = []
    for _ in range(ANSWERS):
        page.evaluate("window.lap = null")
        page.keyboard.type("1\n")
        laps.append(page.wait_for_function("() => window.lap").json_value())
    assert _marked(course) >= before + ANSWERS
    slow = statistics.quantiles(laps, n=20)[-1]
    return (
        f"median {statistics.median(laps):.0f} ms, 95% under {slow:.0f} ms, slowest "
        f"{max(laps):.0f} ms; {sum(lap >= 200 for lap in laps)} of {ANSWERS} over 200 ms"
    )


def time_formgrader(course, page, scratch):
    def open_the_list():
        open_formgrader(
            page, address_of(f"formgrader/gradebook/{course.assignment}/{course.notebook}")
        )
        page.wait_for_function("() => window.models?.loaded")

    def go_to_the_next():
        open_formgrader(page, address_of(f"formgrader/submissions/{first}/next"))
        page.wait_for_function("() => window.formgrader?.grades?.loaded")

    ((first,),) = course.sql("SELECT id FROM submitted_notebook ORDER BY id LIMIT 1")
    page.set_default_timeout(SECONDS_FOR_FORMGRADER * 1000)
    steps = {"the next submission, with no mark": go_to_the_next, "the list opens": open_the_list}
    with jupyterlab(course.root, scratch) as address_of:
        for what, step in steps.items():
            try:
                times = [_seconds(step) for _ in range(3)]
                _row(f"Formgrader: {what}", f"{min(times):.1f} s, the best of 3")
            except BrowserTimeout:
                _row(f"Formgrader: {what}", f"over {SECONDS_FOR_FORMGRADER} s")


def _marked(course):
    return course.sql("SELECT COUNT(manual_score) FROM grade")[0][0]


def _seconds(step):
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def _row(what, figure):
    print(f"| {what} | {figure} |", flush=True)
