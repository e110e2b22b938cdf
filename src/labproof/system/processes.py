"""Several processes as one job: labelled output, a prompt error, and nothing left behind."""

import ctypes
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import psutil

from labproof.errors import LabproofError

_DIE_WITH_PARENT = 1  # PR_SET_PDEATHSIG
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


@dataclass(frozen=True)
class Command:
    label: str
    words: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)  # on top of this process's


def die_with_parent() -> None:
    """A killed kernel runs no clean-up, so the system is asked to do it."""
    if _prctl:
        _prctl(_DIE_WITH_PARENT, signal.SIGKILL)


@contextmanager
def started(command: Command, stdin: int = subprocess.DEVNULL) -> Iterator["subprocess.Popen[str]"]:
    """It is killed on the way out, with all that it has started."""
    process = subprocess.Popen(
        command.words,
        env=os.environ | dict(command.env),
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        preexec_fn=die_with_parent,
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            for each in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.kill()
        process.wait()
        if process.stdin:
            process.stdin.close()


def run_all(
    commands: Sequence[Command],
    on_line: Callable[[int, str], None],
    *,
    together: bool,
    start_seconds: float = float("inf"),
    start_mark: str = "",
) -> None:
    """Run them at once, and raise if any fails.

    `together` is for those that wait on each other. The first failure then ends the rest, as does
    one that has not printed `start_mark` in time, and their standard input stays open to the end.
    """
    events: queue.Queue[tuple[int, str | int]] = queue.Queue()
    tails: list[deque[str]] = [deque(maxlen=12) for _ in commands]
    silent = set(range(len(commands))) if start_mark else set()
    failures: list[str] = []
    running, deadline = len(commands), time.monotonic() + start_seconds

    def read(number: int, process: "subprocess.Popen[str]") -> None:
        assert process.stdout
        with process.stdout:
            for line in process.stdout:
                events.put((number, line.rstrip("\n")))
        events.put((number, process.wait()))

    def said(number: int) -> str:
        return "".join(f"\n  {line[:300]}" for line in tails[number])

    with ExitStack() as stack:
        for number, command in enumerate(commands):
            stdin = subprocess.PIPE if together else subprocess.DEVNULL
            process = stack.enter_context(started(command, stdin))
            threading.Thread(target=read, args=(number, process), daemon=True).start()
        while running and not (together and failures):
            if silent and time.monotonic() > deadline:
                late = f"did not start within {start_seconds:g} s."
                failures += [f"{commands[n].label} {late}{said(n)}" for n in sorted(silent)]
                break
            with suppress(queue.Empty):
                number, event = events.get(timeout=0.2)
                if isinstance(event, int):
                    running -= 1
                    if event:
                        failures.append(f"{commands[number].label} {_ending(event)}{said(number)}")
                elif start_mark and event == start_mark:
                    silent.discard(number)
                else:
                    tails[number].append(event)
                    on_line(number, event)
    if failures:
        stopped = "\nThe others were stopped." if together and len(commands) > 1 else ""
        raise LabproofError("\n".join(failures) + stopped)


def _ending(status: int) -> str:
    if status > 0:
        return f"failed with exit status {status}."
    hint = ", most often for lack of memory" if -status == signal.SIGKILL else ""
    return f"was killed by {signal.Signals(-status).name}{hint}."
