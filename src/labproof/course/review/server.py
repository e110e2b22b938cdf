"""Serving the review page, on loopback only and to the holder of a token."""

import json
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from urllib.parse import parse_qsl, urlsplit

from jinja2 import Environment, PackageLoader
from pydantic import TypeAdapter

from labproof.course.review.alike import AlikeAnswers
from labproof.course.review.queue import Decision, ReviewQueue, picture_problem
from labproof.errors import LabproofError
from labproof.proof.masking import mask

MAX_REQUEST_BYTES = 20_000
_DECISION = TypeAdapter(Decision)
_TEMPLATES = Environment(loader=PackageLoader("labproof.course.review", ""), autoescape=True)
_TEMPLATES.filters.update(mask=mask)


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, queue: ReviewQueue, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise LabproofError(f"Port {port}: {error.strerror}. Give another --port.") from error
        self.queue = queue
        self.alike = AlikeAnswers(queue.layout, queue.assignment)
        self.token = secrets.token_urlsafe(24)
        self.one_picture_at_a_time = Lock()

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/?token={self.token}"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        self._answer()

    def do_POST(self) -> None:
        self._answer()

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, because each request holds the token."""

    def _answer(self) -> None:
        self._nonce = secrets.token_urlsafe(16)  # marks the page's own script and style
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if not secrets.compare_digest(query.get("token", "").encode(), self.server.token.encode()):
            self._send(
                HTTPStatus.FORBIDDEN, "Open the whole address that `labproof review` printed."
            )
            return
        try:
            match self.command, address.path:
                case "GET", "/":
                    self._send_page(int(query.get("start", 0)))
                case "GET", "/picture":
                    self._send_picture(query["student"], query["lab"])
                case "POST", "/decide":
                    self._decide()
                case _:
                    self._send(HTTPStatus.NOT_FOUND, "There is no such page.")
        except LabproofError as error:
            self._send(HTTPStatus.CONFLICT, str(error))
        except (ValueError, LookupError):
            self._send(HTTPStatus.BAD_REQUEST, "The request was not understood. Reload the page.")

    def _send_page(self, first_match: int) -> None:
        pile = self.server.queue.pile()
        page = _TEMPLATES.get_template("page.html").render(
            assignment=self.server.queue.assignment,
            cases=pile.cases,
            not_current=pile.not_current,
            alike=self.server.alike.page(first_match),
            picture_problem=picture_problem(),
            token=self.server.token,
            nonce=self._nonce,
        )
        self._send(HTTPStatus.OK, page, "text/html; charset=utf-8")

    def _send_picture(self, student: str, lab: str) -> None:
        with self.server.one_picture_at_a_time:
            picture = self.server.queue.picture(student, lab)
        if picture is None:
            self._send(HTTPStatus.NOT_FOUND, "There is no such picture.")
        else:
            self._send(HTTPStatus.OK, picture, "image/png")

    def _decide(self) -> None:
        length = int(self.headers.get("Content-Length", ""))
        if not 0 < length <= MAX_REQUEST_BYTES:
            raise LabproofError("The comment is too long. Shorten it.")
        decision = _DECISION.validate_python(json.loads(self.rfile.read(length)))
        self._send(HTTPStatus.OK, self.server.queue.decide(decision))

    def _send(
        self, status: HTTPStatus, body: str | bytes, kind: str = "text/plain; charset=utf-8"
    ) -> None:
        data = body.encode(errors="replace") if isinstance(body, str) else body
        policy = (
            f"default-src 'none'; script-src 'nonce-{self._nonce}'; "
            f"style-src 'nonce-{self._nonce}'; img-src 'self'; connect-src 'self'; "
            "frame-ancestors 'none'"
        )
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Content-Security-Policy", policy)
        self.send_header("Referrer-Policy", "no-referrer")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(data)
