"""What the grader asks of a sandbox, and what it gets back. Both travel as JSON."""

import json
import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

RUN, PRELOAD = b"r", b"p"  # the two requests that the nursery takes


@dataclass(frozen=True)
class Sandbox:
    isolated: bool
    readable: list[str]
    hidden: list[str]
    seconds: int
    memory_mb: int
    processes: int
    disk_mb: int
    output_mb: int


@dataclass(frozen=True)
class Kernel:
    argv: list[str]
    env: dict[str, str]
    forked: bool
    cell_seconds: int | None
    startup_seconds: int = 60


@dataclass(frozen=True)
class RunRequest:
    """One notebook to run. `folder` holds its files, which the code sees at `workdir`."""

    folder: str
    workdir: str
    sandbox: Sandbox
    kernel: Kernel


@dataclass
class RunResult:
    cells: list[dict[str, Any]] = field(default_factory=list)  # outputs and execution_count
    metadata: dict[str, Any] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)
    timed_out: list[int] = field(default_factory=list)
    output_cut: bool = False
    disk_full: bool = False
    failure: str = ""


def send(connection: Connection, value: object) -> None:
    connection.send_bytes(json.dumps(value).encode())


def receive(connection: Connection) -> Any:
    return json.loads(connection.recv_bytes())


def fork(work: Callable[[], object]) -> int:
    """Run `work` in a child, which never returns into the caller's code."""
    child = os.fork()
    if child:
        return child
    status = 1
    try:
        work()
        status = 0
    except (EOFError, ConnectionError):
        pass  # the grader has gone
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)
