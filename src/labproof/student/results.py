"""Fetching a student's results from the exchange, and noticing that a new one has come."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from labproof.course.feedback_address import page_in_the_exchange
from labproof.course.layout import SECRET_FILE
from labproof.errors import LabproofError
from labproof.student import group_feedback
from labproof.student.exchange import Exchange, Receipt
from labproof.student.homework import Homework
from labproof.student.progress import Progress

# The places in the exchange where results come, and the time of what lay there, if anything did.
Awaited = dict[Path, int | None]


def fetch_results(progress: Progress) -> Awaited:
    """Fetch what has come, and return what to look at for more."""
    awaited: Awaited = {}
    for homework in progress.homework.values() if progress.exchange else []:
        with suppress(LabproofError, OSError):  # the table says what is wrong with a homework
            awaited |= _fetch(progress, homework)
    return awaited


def has_news(awaited: Awaited) -> bool:
    return any(_time_of(page) != time for page, time in awaited.items())


def _fetch(progress: Progress, homework: Homework) -> Awaited:
    exchange = progress.exchange
    assert exchange
    # The times are read first, so that a page which comes meanwhile is news.
    awaited: Awaited = {}
    if receipts := progress.receipts(homework):
        awaited |= {page: _time_of(page) for page in _pages_for(exchange, receipts[0])}
        exchange.fetch_feedback(homework.name)
    for notebook, page in group_feedback.request_pages(exchange, homework).items():
        awaited[page] = _time_of(page)
        if page.is_file():
            group_feedback.keep_page(homework, notebook, page)
    return awaited


def _pages_for(exchange: Exchange, receipt: Receipt) -> Iterator[Path]:
    if (receipt.folder / SECRET_FILE).is_file():
        secret = (receipt.folder / SECRET_FILE).read_text(encoding="utf-8")
        for notebook in receipt.folder.glob("*.ipynb"):
            yield page_in_the_exchange(exchange.course_folder, secret, notebook.stem)


def _time_of(page: Path) -> int | None:
    try:
        return page.stat().st_ctime_ns
    except OSError:
        return None
