"""The command that serves the review page."""

from contextlib import suppress
from pathlib import Path
from threading import Thread

import click


@click.command()
@click.argument("assignment", metavar="[ID]", required=False)
@click.option(
    "--marker",
    "markers",
    metavar="NAME",
    multiple=True,
    help="Also print a link for this person. Give it once for each.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def review(assignment: str | None, markers: tuple[str, ...], port: int, no_browser: bool) -> None:
    """Open the page that shows the class, and marks all that needs a person. Ctrl-C ends it."""
    import webbrowser

    from labproof.course.layout import Layout
    from labproof.course.review.server import ReviewServer, favour_short_waits
    from labproof.system.accounts import default_author

    server = ReviewServer(Layout.find(Path.cwd()), assignment, [default_author(), *markers], port)
    with server, suppress(KeyboardInterrupt):
        (_, own_address), *others = server.addresses.items()
        click.echo(f"{server.to_review} to review at {own_address}")
        for marker, address in others:
            click.echo(f"For {marker}: {address}")
        if not no_browser:
            # A browser in the terminal would not return before it is closed.
            Thread(target=webbrowser.open, args=[own_address], daemon=True).start()
        favour_short_waits()
        server.serve_forever()
