"""The process that pays for imports once, and forks a supervisor for each notebook.

The pool starts it as a program, with two arguments: the file descriptor of the control socket, and
the grader's temporary folder.
"""

import gc
import os
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil

from labproof.autograde.judge.preloaded import load_ahead
from labproof.autograde.kernels.forking import fork
from labproof.autograde.kernels.huge_pages import move_to_huge_pages
from labproof.autograde.kernels.messages import RUN, Import, receive, send
from labproof.system.slow_imports import without_iri_grammar

with without_iri_grammar():
    from labproof.autograde.kernels import client, forked_ipython, tracebacks
    from labproof.autograde.kernels.supervisor import supervise

_SECONDS_FOR_THREADS_TO_END = 1
# By then, going without `_prepare_for_many` has cost about as much as that takes.
_RUNS_OF_A_SMALL_JOB = 25


def main(control_descriptor: int, graders_folder: str) -> None:
    if not sys.flags.safe_path:
        del sys.path[0]  # the folder that this program started in, as ipykernel's launcher does
    with suppress(EOFError, ConnectionError):
        serve(socket.socket(fileno=control_descriptor))
    # A grader that finishes kills us first. So this one was killed itself, and has left its copies
    # of submissions behind.
    shutil.rmtree(graders_folder, ignore_errors=True)
    os._exit(0)  # tearing down torch takes seconds


def serve(control: socket.socket) -> None:
    """Answer requests until the grader has gone.

    A request is one byte, `RUN` or `PRELOAD`, and comes with a socket for the rest of the exchange.
    """
    client.warm_up()
    forked_ipython.warm_up()
    runs = 0
    while True:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # supervisors need no waiting for
        request, descriptors, _flags, _address = socket.recv_fds(control, bufsize=1, maxfds=1)
        if not request:
            return
        with Connection(descriptors[0]) as connection:
            if request == RUN:
                fork(lambda: _become_supervisor(control, connection))
                runs += 1
            else:
                runs = 0
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # an import may run a program
                imports, models = receive(connection)
                send(connection, _preload(imports, models))
        if runs == _RUNS_OF_A_SMALL_JOB:
            _prepare_for_many()


def _prepare_for_many() -> None:
    """Spend up to a second now, to spare each later notebook some of its time."""
    with suppress(Exception):  # a course's libraries may upset it, and then it is only slower
        tracebacks.warm_up()
    gc.freeze()
    move_to_huge_pages()


def _become_supervisor(control: socket.socket, connection: Connection) -> None:
    control.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    supervise(connection)


def _preload(imports: list[Import], models: list[str]) -> str | None:
    """Do these imports and load these models, but stop at one that starts a thread, and return it.

    A process with threads cannot be forked, so the pool then starts another nursery.
    """
    this_process = psutil.Process()
    gc.disable()  # nearly all that imports make stays alive, so collecting is wasted time
    for module, *names in imports:
        if module in sys.modules and not names:
            continue
        _try_import(module, names)
        if this_process.num_threads() > 1:
            return module
    _warm_up_transformers()
    for model in models:
        load_ahead(model)
        if _keeps_threads(this_process):
            return model
    gc.freeze()  # or a child's first collection would copy every page
    gc.enable()
    return None


def _keeps_threads(this_process: psutil.Process) -> bool:
    """Whether threads remain once those that read a model's weights have had time to end."""
    deadline = time.monotonic() + _SECONDS_FOR_THREADS_TO_END
    while this_process.num_threads() > 1 and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(this_process.num_threads() > 1)


def _try_import(module: str, names: list[str]) -> None:
    # What fails here fails again in the notebook, where it is reported.
    with suppress(Exception, SystemExit):
        loaded = __import__(module, fromlist=names)
        for name in names:
            getattr(loaded, name, None)  # lazy packages load on first use


def _warm_up_transformers() -> None:
    """Compile the thousand patterns that take a third of transformers' first `from_pretrained`."""
    if conversions := sys.modules.get("transformers.conversion_mapping"):
        # A course may have any version of transformers, and without this it is only slower.
        with suppress(Exception):
            conversions.get_checkpoint_conversion_mapping("")


if __name__ == "__main__":
    main(control_descriptor=int(sys.argv[1]), graders_folder=sys.argv[2])
