"""A server extension that lets "Add a homework" send a large file to its kernel.

The file goes as one message, and the usual limit is 10 MiB. A line in a config file would either
replace a site's own `tornado_settings` or, if it added to them, stop JupyterHub's server.
"""

from typing import Any

_LARGEST_MESSAGE_BYTES = 200 * 2**20


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.web_app.settings.setdefault("websocket_max_message_size", _LARGEST_MESSAGE_BYTES)
