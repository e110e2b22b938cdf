"""A papermill engine that widgets cannot hang and that a signal ends in good order.

tests/sites/test_papermill_contract.py holds each internal of another package that is used here.
"""

import inspect
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from types import FrameType
from typing import Any

from nbclient.output_widget import OutputWidget
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, output_from_msg
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, NotebookExecutionManager, papermill_engines
from papermill.execute import ERROR_MARKER_TAG

from labproof.system import garbage
from labproof.system.platforms import is_windows
from labproof.system.process_tree import kill_tree

ENGINE = "labproof"
# A shell reports a process that a signal ended as this plus the signal's number.
SIGNALLED_STATUS = 128


class CutOff(Exception):
    """The run ended early: by `stop_signal`, or else because its kernel died."""

    def __init__(self, message: str, stop_signal: signal.Signals | None) -> None:
        super().__init__(message)
        self.kernel_died = stop_signal is None
        self.status = 1 if stop_signal is None else SIGNALLED_STATUS + stop_signal


class _InlineOutput(OutputWidget):
    """Puts an Output widget's content, errors too, in its cell.

    nbclient's own sends that content back to the kernel in mid-cell, which can hang the run.
    """

    def output(
        self, outs: list[NotebookNode], msg: dict[str, Any], display_id: str | None, cell_index: int
    ) -> None:
        with suppress(ValueError):  # a message that is no output
            outs.append(output_from_msg(msg))

    def clear_output(self, outs: list[NotebookNode], msg: dict[str, Any], cell_index: int) -> None:
        """Keep everything: the cell's other output is not the widget's to clear."""


class _Engine(Engine):  # type: ignore[misc]
    @classmethod
    def execute_managed_notebook(
        cls, nb_man: NotebookExecutionManager, kernel_name: str, start_timeout: int, **_: object
    ) -> None:
        client = PapermillNotebookClient(
            nb_man, kernel_name=kernel_name, startup_timeout=start_timeout, iopub_timeout=30
        )
        if _is_python(client):  # or it logs its own orderly shutdown as an error
            client.extra_arguments = ["--IPKernelApp.log_level=CRITICAL"]
        client.widget_registry["@jupyter-widgets/output"]["OutputModel"] = _InlineOutput
        with (
            _not_saving_between_cells(nb_man),
            _over_unix_sockets(client),
            _kill_kernel_on_signal(client) as received,
        ):
            try:
                client.execute()
            except RuntimeError as error:  # how nbclient and jupyter_client report a dead kernel
                stop_signal = received[0] if received else None
                message = _mark_cut_off(nb_man, stop_signal)
                raise CutOff(message, stop_signal) from error


@contextmanager
def _not_saving_between_cells(manager: NotebookExecutionManager) -> Iterator[None]:
    """Leave out each save that the start of the next code cell repeats at once.

    papermill saves before and after every cell, even one of text. This spares a lab 0.4 s.
    """
    save = manager.save

    def save_unless_between_cells() -> None:
        code_cells = [cell for cell in manager.nb.cells if cell.cell_type == "code"]
        states = {cell.metadata.papermill["status"] for cell in code_cells}
        has_more_to_run = manager.PENDING in states
        is_running_or_failed = bool(states - {manager.COMPLETED, manager.PENDING})
        if is_running_or_failed or not has_more_to_run:
            save()

    manager.save = save_unless_between_cells
    try:
        yield
    finally:
        manager.save = save


@contextmanager
def _over_unix_sockets(client: PapermillNotebookClient) -> Iterator[None]:
    """Have the client reach its kernel without ports, except on Windows.

    A compute node's loopback is shared, and jobs that start together would race for the same ports.
    """
    if is_windows():
        yield
        return
    with TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        client.config.KernelManager.update(transport="ipc", ip=f"{folder}/kernel")
        yield


@contextmanager
def _kill_kernel_on_signal(client: PapermillNotebookClient) -> Iterator[list[signal.Signals]]:
    """Kill the kernel on SIGTERM or SIGINT, and yield a list that gains each signal received.

    With its kernel dead, papermill unwinds by itself and saves what each cell has printed.
    """
    received: list[signal.Signals] = []

    def on_start(**_: object) -> None:
        _attach_to_pbs_job(client)
        _let_it_end_quickly(client)
        if received:
            _kill_kernel(client)

    def handle(number: int, _frame: FrameType | None) -> None:
        received.append(signal.Signals(number))
        _kill_kernel(client)

    client.on_notebook_start = on_start  # the signal may come before there is a kernel
    previous_handlers = {}
    for number in (signal.SIGTERM, signal.SIGINT):
        previous_handlers[number] = signal.signal(number, handle)
    try:
        yield received
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _is_python(client: PapermillNotebookClient) -> bool:
    return bool(client.kernel_name.startswith("python"))


def _let_it_end_quickly(client: PapermillNotebookClient) -> None:
    """This leaves no name or history behind. The kernel takes requests in order, so none waits."""
    if _is_python(client):
        code = f"{inspect.getsource(garbage)}\nend_kernel_quickly(shell)"
        request = f"exec({code!r}, dict(shell=get_ipython()))"
        client.kc.execute(request, silent=True, stop_on_error=False)


def _attach_to_pbs_job(client: PapermillNotebookClient) -> None:
    """Have PBS count the kernel's memory and CPU time, and end it with the job.

    Without cgroups PBS follows only the job's own session, and Jupyter gives a kernel a new one.
    """
    job = os.environ.get("PBS_JOBID")
    pid = _kernel_pid(client)
    if job and pid and shutil.which("pbs_attach"):
        subprocess.run(["pbs_attach", "-j", job, "-p", str(pid)], capture_output=True)


def _kernel_pid(client: PapermillNotebookClient) -> int | None:
    """Return the id of the kernel's process, or None if it has none yet."""
    if client.km is None:
        return None
    process = getattr(client.km.provisioner, "process", None)  # only a local kernel has one
    return None if process is None else int(process.pid)


def _kill_kernel(client: PapermillNotebookClient) -> None:
    """Kill the kernel and all that it has started, if it has a process yet."""
    pid = _kernel_pid(client)
    if pid is None:
        return
    if is_windows():
        kill_tree(pid)
    else:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)


def _mark_cut_off(manager: NotebookExecutionManager, stop_signal: signal.Signals | None) -> str:
    """Mark the running cell as failed, put a notice above all cells, and return its message."""
    cells = manager.nb.cells
    started = [cell for cell in cells if cell.metadata.papermill["start_time"]]
    manager.cell_exception(started[-1] if started else cells[0])
    if stop_signal:
        cause = f"by {stop_signal.name}, as at a time limit or a cancellation. Give it more time"
    else:
        cause = "because its kernel died, most often for lack of memory. Give it more memory"
    message = (
        f"The run was cut off in cell {len(started)} of {len(cells)} {cause} and run it again."
    )
    notice = new_markdown_cell(f"**{message}** What had run is kept below.")
    notice.metadata.update(tags=[ERROR_MARKER_TAG], papermill={"status": manager.COMPLETED})
    cells.insert(0, notice)
    return message


papermill_engines.register(ENGINE, _Engine)
