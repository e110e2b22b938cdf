"""The command that serves the review page."""

from contextlib import suppress
from pathlib import Path
from threading import Thread

import click


@click.command()
@click.argument("assignment", metavar="ID")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def review(assignment: str, port: int, no_browser: bool) -> None:
    """Open the page of proofs that need a person, and of answers that are alike. Ctrl-C ends it."""
    import webbrowser

    from labproof.course.layout import Layout
    from labproof.course.review.queue import ReviewQueue
    from labproof.course.review.server import ReviewServer

    queue = ReviewQueue(Layout.find(Path.cwd()), assignment)
    waiting = [case for case in queue.cases() if not case.decision]
    with ReviewServer(queue, port) as server, suppress(KeyboardInterrupt):
        click.echo(f"{len(waiting)} to review at {server.address}")
        if not no_browser:
            # A browser in the terminal would not return before it is closed.
            Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve_forever()
