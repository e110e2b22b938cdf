"""Serving the review page, on loopback only and to the holder of a token."""

import html
import json
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from jinja2 import Environment, PackageLoader

from labproof.course.review.desk import Desk
from labproof.errors import LabproofError
from labproof.proof.masking import mask

MAX_REQUEST_BYTES = 20_000
_TEMPLATES = Environment(loader=PackageLoader(str(__package__), ""), autoescape=True)
_TEMPLATES.filters.update(mask=mask, unescape=html.unescape)


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, desk: Desk, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise LabproofError(f"Port {port}: {error.strerror}. Give another --port.") from error
        self.desk, self.token = desk, secrets.token_urlsafe(24)
        self.reading_picture = Lock()

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/?token={self.token}"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        self._nonce = secrets.token_urlsafe(16)
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if not secrets.compare_digest(query.get("token", "").encode(), self.server.token.encode()):
            self._send(
                HTTPStatus.FORBIDDEN, "Open the whole address that `labproof review` printed."
            )
            return
        try:
            self._answer(self.command, address.path, query)
        except LabproofError as error:
            self._send(HTTPStatus.CONFLICT, str(error))
        except (ValueError, LookupError, TypeError):
            self._send(HTTPStatus.BAD_REQUEST, "The request was not understood. Reload the page.")

    do_POST = do_GET

    def _answer(self, method: str, path: str, query: dict[str, str]) -> None:
        desk = self.server.desk
        if (method, path) == ("GET", "/"):
            values = {
                "assignment": desk.assignment,
                "token": self.server.token,
                "nonce": self._nonce,
            }
            page = _TEMPLATES.get_template("page.html").render(values, cases=desk.cases())
            self._send(HTTPStatus.OK, page, "text/html; charset=utf-8")
        elif (method, path) == ("GET", "/picture"):
            with self.server.reading_picture:
                picture = desk.picture(query["student"], query["lab"])
            self._send(
                HTTPStatus.OK if picture else HTTPStatus.NOT_FOUND, picture or b"", "image/png"
            )
        elif (method, path) == ("POST", "/decide"):
            length = int(self.headers["Content-Length"])
            if not 0 < length <= MAX_REQUEST_BYTES:
                raise LabproofError("The comment is too long. Shorten it.")
            self._send(HTTPStatus.OK, desk.decide(**json.loads(self.rfile.read(length))))
        else:
            self._send(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _send(
        self, status: int, body: str | bytes, kind: str = "text/plain; charset=utf-8"
    ) -> None:
        data = body.encode(errors="replace") if isinstance(body, str) else body
        own = f"'nonce-{self._nonce}'"
        self.send_response(status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": str(len(data)),
            "Content-Security-Policy": f"default-src 'none'; script-src {own}; style-src {own}; "
            "img-src 'self'; connect-src 'self'; frame-ancestors 'none'",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests hold the token, so they are not logged."""
