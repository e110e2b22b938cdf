"""Serving the review page, on loopback only and to the holders of its keys."""

import asyncio
import gc
import secrets
import sys
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, StaticFileHandler

from labproof.course.history.entries import MAX_AUTHOR_CHARACTERS
from labproof.course.layout import Layout
from labproof.course.review.actions import Actions
from labproof.course.review.handler import NotFound
from labproof.course.review.open_course import OpenCourse
from labproof.course.review.pages import (
    AlikePage,
    ClassPage,
    FormulaScript,
    MarkingPage,
    ProofPicture,
)
from labproof.errors import LabproofError

MAX_REQUEST_BYTES = 2**20


class ReviewServer:
    """Entering it reads the course and takes the port."""

    def __init__(
        self, layout: Layout, assignment: str | None, markers: Sequence[str], port: int = 0
    ) -> None:
        self._keys = {_checked(marker): secrets.token_urlsafe(24) for marker in markers}
        self._course = OpenCourse(layout, assignment)
        self._stopped: Future[None] = Future()
        self.port = port

    def __enter__(self) -> Self:
        with ExitStack() as opening:
            opening.callback(self._course.close)
            try:
                (self._socket,) = bind_sockets(self.port, "127.0.0.1")
            except OSError as error:
                raise LabproofError(
                    f"Port {self.port}: {error.strerror}. Give another --port."
                ) from error
            opening.enter_context(self._socket)
            self.port = self._socket.getsockname()[1]
            self.to_review = self._course.count_to_review()
            self._closing = opening.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @property
    def addresses(self) -> dict[str, str]:
        """Each marker's own link."""
        return {
            marker: f"http://127.0.0.1:{self.port}/?key={key}" for marker, key in self._keys.items()
        }

    def serve_forever(self) -> None:
        asyncio.run(self._serve())

    def shutdown(self) -> None:
        """End `serve_forever`, from another thread."""
        self._stopped.set_result(None)

    async def _serve(self) -> None:
        server = HTTPServer(self._application(), max_body_size=MAX_REQUEST_BYTES)
        server.add_socket(self._socket)
        try:
            await asyncio.wrap_future(self._stopped)
        finally:
            server.stop()
            await server.close_all_connections()

    def _application(self) -> Application:
        markers = {key: marker for marker, key in self._keys.items()}
        shared = {"course": self._course, "markers": markers}
        return Application(
            [
                ("/", ClassPage, shared),
                ("/alike", AlikePage, shared),
                ("/mark", MarkingPage, shared),
                ("/picture", ProofPicture, shared),
                (r"/do-(\w+)", Actions, shared),
                (r"/static/formulas\.js", FormulaScript),
                (r"/static/([\w.]+)", _StaticFiles, {"path": Path(__file__).parent / "static"}),
            ],
            default_handler_class=NotFound,
            default_handler_args=shared,
            log_function=lambda handler: None,  # each address holds a key
        )


class _StaticFiles(StaticFileHandler):
    def get_content_type(self) -> str:
        """Windows takes the types from its registry, where a script is often plain text."""
        is_script = str(self.absolute_path).endswith(".js")
        return f"text/{'javascript' if is_script else 'css'}; charset=utf-8"

    def set_extra_headers(self, path: str) -> None:
        self.set_header("Cache-Control", "no-cache")  # an upgrade may come back on the same port


def favour_short_waits() -> None:
    """Set this process up so that reading a large class does not hold up a marker's next answer."""
    gc.freeze()  # a full collection of what has been read would stop all for a third of a second
    gc.set_threshold(50_000, 20, 100)
    sys.setswitchinterval(0.0005)


def _checked(marker: str) -> str:
    name = " ".join(marker.split())
    if not 0 < len(name) <= MAX_AUTHOR_CHARACTERS or not name.isprintable():
        raise LabproofError(
            f"Give --marker a name of 1 to {MAX_AUTHOR_CHARACTERS} printable characters."
        )
    return name
