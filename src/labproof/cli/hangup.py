"""Giving a job's node back when the command that waits for it is ended."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hangup_as_interrupt() -> Iterator[None]:
    """Let closing the terminal, or a plain `kill`, raise KeyboardInterrupt as Ctrl-C does."""
    numbers = [signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
