"""The command that answers each hand-in as it arrives."""

import logging
import signal
import sys
from contextlib import chdir, suppress
from pathlib import Path

import click

from labproof.system.terminal import printable


@click.command()
@click.argument("assignments", metavar="[ID]...", nargs=-1)
@click.option("--debug", is_flag=True, help="Also print the traceback of each failure.")
def watch(assignments: tuple[str, ...], debug: bool) -> None:
    """Collect, grade and answer hand-ins as they arrive, until Ctrl-C.

    With no ID it watches each homework that is released to the exchange, or is in Canvas.
    """
    from labproof.autograde.watch.watcher import Watcher
    from labproof.course.layout import Layout

    layout = Layout.find(Path.cwd())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log = _terminal_log(logging.DEBUG if debug else logging.INFO)
    with chdir(layout.root), suppress(KeyboardInterrupt), Watcher(layout, assignments, log) as each:
        each.run()
    log.info("Stopped. Whatever is not graded yet is taken up at the next start.")


class _Printable(logging.Formatter):
    """Students choose the names of their files, and a terminal acts on some characters."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def _terminal_log(level: int) -> logging.Logger:
    from labproof.autograde.grading.progress import not_about_permissions

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Printable("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log = logging.Logger("labproof.watch", level)
    log.addHandler(handler)
    log.addFilter(not_about_permissions)
    return log
