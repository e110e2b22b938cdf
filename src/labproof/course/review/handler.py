"""What every request shares: the marker's key, the browser's policy, and errors in words."""

import logging
import secrets
from collections.abc import Mapping
from http import HTTPStatus
from types import TracebackType
from typing import Any
from urllib.parse import urlencode

from pydantic import ValidationError
from tornado.web import HTTPError, RequestHandler

from labproof.course.marking import CellKey
from labproof.course.review.open_course import OpenCourse, OpenHomework
from labproof.errors import LabproofError

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_WORDS = {
    HTTPStatus.FORBIDDEN: "Open the whole address that `labproof review` printed when it last "
    "started.",
    HTTPStatus.NOT_FOUND: "There is no such page.",
    HTTPStatus.INTERNAL_SERVER_ERROR: "labproof has failed. Its terminal says why.",
}
_log = logging.getLogger(__name__)


class Handler(RequestHandler):
    """Every address is relative and at one depth, so a proxy may put any path before it."""

    def initialize(self, course: OpenCourse, markers: Mapping[str, str]) -> None:
        self.course = course
        self._markers = markers  # by key

    def set_default_headers(self) -> None:
        self.set_header("Content-Security-Policy", POLICY)
        self.set_header("Referrer-Policy", "no-referrer")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Cache-Control", "no-store")

    def compute_etag(self) -> None:
        """Nothing is cached."""

    def prepare(self) -> None:
        # Not `token`, which JupyterHub would take for its own. It keeps `key` out of its logs too.
        self.key = self.get_query_argument("key", "")
        for key, marker in self._markers.items():
            if secrets.compare_digest(key.encode(), self.key.encode()):
                self.marker = marker
                return
        raise HTTPError(HTTPStatus.FORBIDDEN)

    def address(self, page: str, **query: object) -> str:
        given = {name: value for name, value in query.items() if value}
        return f"./{page}?{urlencode({'key': self.key, **given})}"

    async def homework(self) -> OpenHomework:
        return await self.course.homework(self.course.only or self._argument("homework"))

    @property
    def question(self) -> CellKey:
        return CellKey(self._argument("notebook"), self._argument("cell"))

    def number(self, name: str) -> int:
        text = self.get_query_argument(name, "0")
        if not text.isdecimal() or len(text) > 9:
            raise HTTPError(HTTPStatus.BAD_REQUEST)
        return int(text)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs["exc_info"][1] if "exc_info" in kwargs else None
        if isinstance(error, LabproofError):
            status, words = HTTPStatus.CONFLICT, str(error)
        else:
            status = HTTPStatus(400 if isinstance(error, ValidationError) else status_code)
            words = _WORDS.get(status, "The request was not understood. Reload the page.")
        self.set_status(status)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(words.encode(errors="replace"))

    def log_exception(
        self,
        typ: type[BaseException] | None,
        value: BaseException | None,
        tb: TracebackType | None,
    ) -> None:
        """Tornado would log the whole address, which holds the key."""
        if not isinstance(value, HTTPError | LabproofError | ValidationError):
            _log.error("%s failed.", self.request.path, exc_info=value)

    def _argument(self, name: str) -> str:
        return self.get_query_argument(name, strip=False)


class NotFound(Handler):
    def prepare(self) -> None:
        raise HTTPError(HTTPStatus.NOT_FOUND)
