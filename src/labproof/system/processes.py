"""Several processes as one job: labelled output, a prompt error, and nothing left behind."""

import math
import os
import queue
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from labproof.errors import LabproofError
from labproof.system.platforms import is_linux, is_windows
from labproof.system.process_tree import die_with_parent, kill_tree

# How much of a failed command's output its error quotes.
_QUOTED_LINES = 12
_QUOTED_LINE_LENGTH = 300


@dataclass(frozen=True)
class Command:
    """A program to run, with the label that names it in output and errors."""

    label: str
    words: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)  # on top of this process's


@dataclass(frozen=True)
class _Printed:
    number: int  # the command's place in the list
    line: str


@dataclass(frozen=True)
class _Ended:
    number: int
    status: int


@contextmanager
def started(command: Command, stdin: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[str]]:
    """Start a command and yield its process, whose `stdout` also carries its errors.

    On the way out it is killed if it still runs, with all that it has started.
    """
    env = os.environ | dict(command.env)
    if is_windows():
        env["PYTHONIOENCODING"] = "utf-8"  # its own encoding for a pipe lacks most characters
    process = subprocess.Popen(
        command.words,
        env=env,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        encoding="utf-8" if is_windows() else None,
        errors="replace",
        preexec_fn=die_with_parent if is_linux() else None,
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            kill_tree(process.pid)
        process.wait()
        if process.stdin:
            process.stdin.close()


def run_all(
    commands: Sequence[Command],
    on_line: Callable[[int, str], None],
    *,
    together: bool,
    start_seconds: float = math.inf,
    start_mark: str = "",
) -> None:
    """Run the commands at once, and raise `LabproofError` if any fails.

    `on_line` gets each line that one prints, after that command's place in the list.

    `together` is for commands that wait on each other: the first failure ends the rest, and their
    standard input stays open to the end.

    With a `start_mark`, all are ended unless each prints that line within `start_seconds`.
    """
    progress = _Progress(commands, on_line, start_mark)
    events: queue.Queue[_Printed | _Ended] = queue.Queue()
    stdin = subprocess.PIPE if together else subprocess.DEVNULL
    deadline = time.monotonic() + start_seconds
    with ExitStack() as stack:
        for number, command in enumerate(commands):
            process = stack.enter_context(started(command, stdin))
            threading.Thread(target=_report, args=(number, process, events), daemon=True).start()
        while progress.running:
            if together and progress.failures:
                break
            if progress.not_started and time.monotonic() > deadline:
                for number in sorted(progress.not_started):
                    progress.record_failure(number, f"did not start within {start_seconds:g} s.")
                break
            try:
                event = events.get(timeout=0.2)
            except queue.Empty:
                continue
            progress.record(event)

    if progress.failures:
        message = "\n".join(progress.failures)
        if together and len(commands) > 1:
            message += "\nThe others were stopped."
        raise LabproofError(message)


class _Progress:
    """Which of the commands have started, ended and failed so far."""

    def __init__(
        self, commands: Sequence[Command], on_line: Callable[[int, str], None], start_mark: str
    ) -> None:
        self._commands = commands
        self._on_line = on_line
        self._start_mark = start_mark
        self._last_lines = [deque[str](maxlen=_QUOTED_LINES) for _ in commands]
        self.running = set(range(len(commands)))
        self.not_started = set(self.running) if start_mark else set()
        self.failures: list[str] = []

    def record(self, event: _Printed | _Ended) -> None:
        if isinstance(event, _Ended):
            self.running.remove(event.number)
            if event.status != 0:
                self.record_failure(event.number, _describe_status(event.status))
        elif self._start_mark and event.line == self._start_mark:
            self.not_started.discard(event.number)
        else:
            self._last_lines[event.number].append(event.line)
            self._on_line(event.number, event.line)

    def record_failure(self, number: int, what_happened: str) -> None:
        heading = f"{self._commands[number].label} {what_happened}"
        quoted = [f"  {line[:_QUOTED_LINE_LENGTH]}" for line in self._last_lines[number]]
        self.failures.append("\n".join([heading, *quoted]))


def _report(
    number: int, process: subprocess.Popen[str], events: queue.Queue[_Printed | _Ended]
) -> None:
    """Put each line that the process prints on the queue, and then its exit status."""
    assert process.stdout
    with process.stdout:
        for line in process.stdout:
            events.put(_Printed(number, line.rstrip("\n")))
    events.put(_Ended(number, process.wait()))


def _describe_status(status: int) -> str:
    """Finish a sentence about a process that failed. A negative status is a signal's number."""
    if status > 0:
        return f"failed with exit status {status}."
    cause = signal.Signals(-status)
    if cause.name == "SIGKILL":
        return "was killed by SIGKILL, most often for lack of memory."
    return f"was killed by {cause.name}."
