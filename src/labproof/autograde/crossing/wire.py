"""Messages on a socket. Each is some JSON, and the bytes of its arrays."""

from __future__ import annotations

import json
import socket
import struct
from typing import Any

MOST_JSON_BYTES = 32 * 2**20
MOST_RAW_BYTES = 256 * 2**20
MOST_ITEMS = 10_000_000  # counting a list that is held twice as two
MOST_DEPTH = 150

_SIZES = struct.Struct("!II")
_JSON = json.JSONEncoder(separators=(",", ":"), check_circular=False)


# Neither is an `Exception`, so that a test which expects an error does not take it for that error.
class Uncrossable(BaseException):
    """Something cannot pass between judge and kernel. The text completes "The test ..."."""


class Hangup(BaseException):
    """The other side has stopped answering."""


def too_large() -> Uncrossable:
    return Uncrossable("needs a value that is too large to pass between the kernel and the judge")


def send(connection: socket.socket, message: Any, raw: list[bytes]) -> None:
    text = _JSON.encode(message).encode()
    raw_size = sum(map(len, raw))
    if len(text) > MOST_JSON_BYTES or raw_size > MOST_RAW_BYTES:
        raise too_large()
    try:
        connection.sendall(b"".join([_SIZES.pack(len(text), raw_size), text, *raw]))
    except ConnectionError as error:
        raise Hangup from error


def receive(connection: socket.socket) -> tuple[Any, memoryview]:
    """Wait for a message. Whoever sends what `send` would not is treated as gone."""
    text_size, raw_size = _SIZES.unpack(_read(connection, _SIZES.size))
    if text_size > MOST_JSON_BYTES or raw_size > MOST_RAW_BYTES:
        raise Hangup
    body = _read(connection, text_size + raw_size)
    try:
        return json.loads(str(body[:text_size], "utf-8")), body[text_size:]
    except (ValueError, RecursionError) as error:
        raise Hangup from error


def _read(connection: socket.socket, size: int) -> memoryview:
    whole = memoryview(bytearray(size))
    filled = 0
    while filled < size:
        try:
            count = connection.recv_into(whole[filled:])
        except ConnectionError as error:
            raise Hangup from error
        if count == 0:
            raise Hangup
        filled += count
    return whole
