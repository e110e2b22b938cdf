"""The process that pays for imports once, and forks a supervisor for each notebook."""

import gc
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil

from labproof.autograde.kernels.messages import RUN, fork, receive, send

# nbformat imports jsonschema, which would spend 1.6 s on a grammar for checking IRIs.
sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
from labproof.autograde.kernels.client import warm_up  # noqa: E402
from labproof.autograde.kernels.supervisor import supervise  # noqa: E402

del sys.modules["rfc3987_syntax"]


def serve(control: socket.socket) -> None:
    """Each request is one byte, and a socket for the rest. Ends when the grader does."""
    warm_up()
    while True:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # supervisors need no waiting for
        request, descriptors, *_ = socket.recv_fds(control, 1, 1)
        if not request:
            return
        with Connection(descriptors[0]) as connection:
            if request == RUN:
                fork(lambda: _become_supervisor(control, connection))
            else:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # an import may run a program
                send(connection, _preload(receive(connection)))


def _become_supervisor(control: socket.socket, connection: Connection) -> None:
    control.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    supervise(connection)


def _preload(imports: list[list[str]]) -> str:
    """Import each [module, *names]. Returns the first module that starts a thread, if any."""
    me = psutil.Process()
    gc.disable()  # nearly all that imports make stays alive, so collecting is wasted time
    for module, *names in imports:
        if module in sys.modules and not names:
            continue
        # What fails here fails again in the notebook, where it is reported.
        with suppress(Exception, SystemExit):
            loaded = __import__(module, fromlist=names or ["__name__"])
            for name in names:
                getattr(loaded, name, None)  # lazy packages load on first use
        if me.num_threads() > 1:
            return module
    # transformers compiles a thousand patterns at its first from_pretrained, a third of the call.
    if conversions := sys.modules.get("transformers.conversion_mapping"):
        with suppress(Exception):
            conversions.get_checkpoint_conversion_mapping("")
    gc.freeze()  # or a child's first collection would copy every page
    gc.enable()
    return ""


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(socket.socket(fileno=int(sys.argv[1])))
    # Only a grader that was killed leaves first, and leaves its copies of submissions behind.
    shutil.rmtree(sys.argv[2], ignore_errors=True)
    os._exit(0)  # tearing down torch takes seconds
