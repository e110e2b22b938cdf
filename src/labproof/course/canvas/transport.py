"""The one place that holds the token. Every request passes here, each step of a redirect too."""

import os
import re
import time
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from labproof.errors import LabproofError
from labproof.settings import COURSE_FILE
from labproof.system.tokens import CANVAS_TOKEN_VARIABLE

_SECONDS_TO_CONNECT = 15
_SECONDS_OF_SILENCE = 120
_PAUSES_WHEN_THROTTLED = (1, 2, 4, 8, 16, 32)
_PAUSES_AFTER_A_FAULT = (1, 4)
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOW_TO_GET_A_TOKEN = (
    "In Canvas, go to Account, Settings, New Access Token, and put it in the environment "
    f"variable {CANVAS_TOKEN_VARIABLE}."
)


class CanvasUnavailable(LabproofError):
    """Canvas cannot be used at all for now, so there is no point in trying the next student."""


def open_session(url: str) -> requests.Session:
    """Return a session that gives the environment's token to the Canvas at `url` alone."""
    token = os.environ.get(CANVAS_TOKEN_VARIABLE, "").strip()
    if not token:
        raise LabproofError(
            f"There is no token for Canvas. {_HOW_TO_GET_A_TOKEN} Without one, use "
            "`labproof collect` and `labproof push --zip`."
        )
    if not re.fullmatch(r"[!-~]+", token):  # a library would quote it in its error
        raise LabproofError(
            f"{CANVAS_TOKEN_VARIABLE} holds a space or a sign that no token has. Copy it again."
        )
    session = requests.Session()
    session.trust_env = url.startswith("https:")  # a proxy could read what goes to this machine
    adapter = _Adapter(url, token)
    session.mount("https://", adapter)
    session.mount("http://", adapter)
    return session


def has_origin(address: str, url: str) -> bool:
    """Whether both have the same scheme, host and port."""
    try:
        return _origin(address) == _origin(url)
    except ValueError:
        return False


def _origin(address: str) -> tuple[str, str, int | None]:
    parts = urlsplit(address)
    # All that precedes the port, since parsers disagree about where a user's name ends.
    host = parts.netloc.lower().removesuffix(f":{parts.port}")
    return parts.scheme, host, parts.port or _DEFAULT_PORTS.get(parts.scheme)


class _Adapter(HTTPAdapter):
    """Adds the token, time limits and retries, none of which canvasapi gets right for us."""

    def __init__(self, url: str, token: str) -> None:
        super().__init__()
        self._url = url
        self._token = token

    def send(  # type: ignore[override]
        self, request: requests.PreparedRequest, **options: Any
    ) -> requests.Response:
        options["timeout"] = (_SECONDS_TO_CONNECT, _SECONDS_OF_SILENCE)
        is_for_canvas = has_origin(request.url or "", self._url)
        outgoing = request.copy()
        outgoing.headers.pop("Authorization", None)
        if is_for_canvas:
            outgoing.headers["Authorization"] = f"Bearer {self._token}"
        response = self._send_patiently(outgoing, options)
        response.request = request  # so that nothing else holds the token
        if is_for_canvas:
            self._check(response, is_api=request.path_url.startswith("/api/"))
        return response

    def _send_patiently(
        self, request: requests.PreparedRequest, options: dict[str, Any]
    ) -> requests.Response:
        """Try again when throttled. After a fault only a GET is safe: a PUT may have been done."""
        throttled = list(_PAUSES_WHEN_THROTTLED)
        faults = list(_PAUSES_AFTER_A_FAULT) if request.method == "GET" else []
        while True:
            try:
                response = super().send(request, **options)
            except requests.ConnectionError:
                if not faults:
                    raise
                time.sleep(faults.pop(0))
                continue
            if _is_throttled(response) and throttled:
                pause = throttled.pop(0)
            elif response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR and faults:
                pause = faults.pop(0)
            else:
                return response
            response.close()
            time.sleep(pause)

    def _check(self, response: requests.Response, is_api: bool) -> None:
        if _is_throttled(response):
            raise CanvasUnavailable(
                "Canvas has refused requests as too many for a minute. Stop other programs that "
                "use this token, wait a few minutes, and try again."
            )
        is_unauthorized = response.status_code == HTTPStatus.UNAUTHORIZED
        if is_unauthorized and "WWW-Authenticate" in response.headers:
            raise CanvasUnavailable(
                f"{self._url} does not accept the token. It may have expired. {_HOW_TO_GET_A_TOKEN}"
            )
        if not is_api:
            return
        # Following it would turn a PUT into a GET, which would look like success.
        if response.is_redirect:
            raise self._leads_elsewhere(response.headers["Location"])
        next_page = response.links.get("next", {}).get("url")
        if next_page and not next_page.startswith(f"{self._url}/api/v1/"):
            raise self._leads_elsewhere(next_page)

    def _leads_elsewhere(self, address: str) -> CanvasUnavailable:
        return CanvasUnavailable(
            f"{self._url} points to {address.partition('?')[0]!r:.200}, which was not followed. If "
            f"that is your Canvas, give its address as the url in {COURSE_FILE}."
        )


def _is_throttled(response: requests.Response) -> bool:
    if response.status_code == HTTPStatus.FORBIDDEN:
        return "Rate Limit Exceeded" in response.text
    return response.status_code == HTTPStatus.TOO_MANY_REQUESTS
