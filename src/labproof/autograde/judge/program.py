"""The judge's process: it takes one test after another, until its client hangs up."""

import json
import os
import signal
import socket
import sys
import tempfile
import warnings
from contextlib import suppress
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path

from labproof.autograde.judge.handover import KernelsCode
from labproof.autograde.judge.plan import Plan
from labproof.autograde.judge.session import Request, Session

_STANDARD_STREAMS = (0, 1, 2)


def serve(control: socket.socket, plan: Plan, variables: dict[str, str], temporary: Path) -> None:
    """Each request comes after a byte that brings a new connection to the kernel."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in _STANDARD_STREAMS:
        os.dup2(nowhere, stream)
    os.environ.update(variables, TMPDIR=str(temporary), MPLBACKEND="agg")
    tempfile.tempdir = None  # so that it reads TMPDIR again
    if matplotlib := sys.modules.get("matplotlib"):
        matplotlib.use("agg")
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")

    session = Session(plan)
    signal.signal(signal.SIGINT, session.interrupt)
    client = Connection(os.dup(control.fileno()))
    while True:
        _, descriptors, _, _ = socket.recv_fds(control, bufsize=1, maxfds=1)
        if not descriptors:
            return
        fields = json.loads(client.recv_bytes())
        request = Request(**fields | {"kernels_code": KernelsCode(**fields["kernels_code"])})
        with socket.socket(fileno=descriptors[0]) as connection:
            judgement = session.judge(request, connection)
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        client.send_bytes(json.dumps(asdict(judgement)).encode())
