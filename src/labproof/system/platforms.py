"""Which operating system this is, and what to say where it will not do."""

import io
import sys

from labproof.errors import LabproofError

USE_WSL = "On Windows, use WSL, which `wsl --install` sets up."


def is_windows() -> bool:
    return sys.platform == "win32"


def is_linux() -> bool:
    return sys.platform == "linux"


def print_in_utf8() -> None:
    """Let this process print any character. Windows gives a pipe or a file a small encoding."""
    for stream in (sys.stdout, sys.stderr):
        if is_windows() and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def require_unix(what: str) -> None:
    """Raise on Windows, with one line that begins with `what`."""
    if is_windows():
        raise LabproofError(f"{what} needs Linux or macOS. {USE_WSL}")


def require_linux(what: str) -> None:
    """Raise on any other system, with one line that begins with `what`."""
    if not is_linux():
        raise LabproofError(f"{what} needs Linux. {USE_WSL} On macOS, use a virtual machine.")
